// Maps written in OpenCL C.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "clfold/inputs/opencl/draw_source.hpp"
#include "clfold/inputs/position.hpp"
#include "clfold/kernel/catalogue.hpp"

namespace clfold {
namespace detail {

struct Token;

struct OpenclAccess {
  template <class T, class M, class... X>
  static auto trace(const M& map, const Position& position, X&... arguments) {
    return map.template trace<T>(position, arguments...);
  }
};

}  // namespace detail

/// A map in OpenCL C. Make one with `opencl`.
class OpenclMap {
 public:
  static constexpr std::size_t size_limit = 1U << 20U;

  CLFOLD_FUNCTION explicit OpenclMap(std::string_view text);

  /// This map with a parameter that the text knows as `name`. A new value builds no new program.
  template <Scalar T>
  [[nodiscard]] OpenclMap with(std::string_view name, T value) const {
    return with_parameter({std::string(name), detail::type_of<T>, detail::to_bits(value),
                           static_cast<double>(value)});
  }

  /// This map with every portable function on offer, as `clfold_tan` and so on. In a header-only
  /// build that adds some seconds of compilation.
  template <class = void>  // See core/compiled.hpp.
  [[nodiscard]] OpenclMap with_math() const {
    OpenclMap map = *this;
    map.math_ = {&detail::math_function<float>, &detail::math_function<double>};
    return map;
  }

 private:
  friend struct detail::OpenclAccess;

  struct NamedValue {
    std::string name;
    detail::Type type{};
    std::uint64_t bits = 0;
    double real = 0;
  };

  /// The arguments of the node that is being recorded.
  struct Arguments {
    std::vector<detail::NodeId> nodes;
    std::string signature;
    detail::DrawSource draws;

    void add(std::string_view name, detail::NodeId id) {
      detail::append(signature, {name, " "});
      nodes.push_back(id);
    }
  };

  struct Recorded {
    detail::NodeId id;
    bool has_type_of_inputs;  // Or else that of the result.
  };

  /// Records the map on a source's inputs.
  template <class T, class... X>
  Value<T> trace(const detail::Position& position, X&... inputs) const {
    using namespace detail;
    static_assert(sizeof...(X) <= 4, "clfold: opencl(...) takes up to four inputs: x, y, z and w");
    using Common = decltype((+typename X::value_type{} + ...));
    Arguments arguments;
    (add_input(arguments, inputs), ...);
    const Catalogue basic{&basic_math_function<float>, &basic_math_function<double>};
    const Recorded node =
        record(arguments, position, type_of<T>, type_of<Common>, math_ ? math_ : basic);
    if (std::is_floating_point_v<Common> && node.has_type_of_inputs)
      return cast<T>(value_at<Common>(node.id));
    return value_at<T>(node.id);
  }

  template <class X>
  void add_input(Arguments& arguments, X& input) const {
    if constexpr (detail::IsValue<std::remove_const_t<X>>) {
      add_value(arguments, detail::node_of(input));
    } else {
      add_generator(arguments, detail::draw_source(input));
    }
  }

  [[nodiscard]] CLFOLD_FUNCTION OpenclMap with_parameter(const NamedValue& parameter) const;
  [[nodiscard]] CLFOLD_FUNCTION bool has_parameter(std::string_view name) const;
  CLFOLD_FUNCTION void add_value(Arguments& arguments, detail::NodeId value) const;
  CLFOLD_FUNCTION void add_generator(Arguments& arguments, const detail::DrawSource& source) const;
  CLFOLD_FUNCTION Recorded record(Arguments& arguments, const detail::Position& position,
                                  detail::Type result, detail::Type inputs,
                                  const detail::Catalogue& math) const;
  CLFOLD_FUNCTION detail::NodeId add_node(Arguments& arguments,
                                          const std::vector<detail::Token>& tokens,
                                          detail::Type result, detail::Type inputs,
                                          const detail::Catalogue& math) const;

  std::string text_;
  std::vector<NamedValue> parameters_;
  detail::Catalogue math_;  // Empty without `with_math`.
};

/// A map in OpenCL C, on the inputs `x`, `y`, `z` and `w`: an expression, the body of a scalar
/// function, or whole scalar functions of which the last is applied.
inline OpenclMap opencl(std::string_view text) { return OpenclMap(text); }

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/inputs/opencl/map_inl.hpp"
#endif
