// Lets a logarithm see through a variate that was clamped to the range of its type.
#pragma once

#include <array>
#include <initializer_list>

#include "clfold/trace/recorder.hpp"

namespace clfold::detail {

/// The clamped variates of a trace or a `replay`, and the values that are multiples of them. The
/// code behind it is in random/clamped_variates.hpp, and only programs with such variates compile
/// it.
class ClampedValues {
 public:
  ClampedValues() = default;
  ClampedValues(const ClampedValues&) = delete;
  ClampedValues& operator=(const ClampedValues&) = delete;
  virtual ~ClampedValues() = default;

  /// Null while there are none.
  static ClampedValues* current() {
    const Recorder* recorder = Recorder::innermost();
    return recorder != nullptr ? recorder->clamped_values.get() : nullptr;
  }

  /// Whether the logarithm of this operation's result follows from those of its operands.
  static constexpr bool follows(Code code) {
    return code == Code::multiply || code == Code::divide || code == Code::convert ||
           code == Code::negate || code == Code::fabs || code == Code::sqrt;
  }

  /// Takes note of such a `result` if one of its operands is known, and returns it.
  virtual Operand follow(Code code, const Typed& result, std::initializer_list<Typed> operands) = 0;

  /// `plain`, which is `factor` log(x), with the right value where `x` comes of a clamped variate.
  [[nodiscard]] virtual Operand mend_logarithm(const Typed& x, const Operand& plain,
                                               double factor) const = 0;

  /// What is known of a value: a mask of where it has been clamped, and its true log |x|, which may
  /// be NaN elsewhere.
  using Facts = std::array<Typed, 2>;

  [[nodiscard]] virtual bool knows(const Typed& x) const = 0;
  [[nodiscard]] virtual Facts facts_of(const Typed& x) const = 0;

  /// Returns `x`, which is known from now on.
  virtual Operand add(const Typed& x, const Facts& facts) = 0;
};

inline Operand followed(Code code, const Typed& result, std::initializer_list<Typed> operands) {
  ClampedValues* values = ClampedValues::current();
  return values != nullptr ? values->follow(code, result, operands) : result.value;
}

}  // namespace clfold::detail
