// Runs a graph on the host, a few rows of elements at a time, with the bits of a device.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "clfold/core/function_ref.hpp"
#include "clfold/ir/steps.hpp"

namespace clfold::detail {

/// The graph cannot have users' text. A `fast::` function has the bits of the host's own.
class Interpreter {
 public:
  /// `bound` has the arrays and parameters, which a graph that comes from a pass lacks.
  Interpreter(const Graph& graph, const Graph& bound, std::size_t rows = 1)
      : bound_(bound),
        plan_(graph, bound),
        pitch_(rows * row_size * sizeof(std::uint64_t) + sizeof(Line)),
        memory_(new Line[plan_.slots * (pitch_ / sizeof(Line))]),
        rows_(rows),
        places_(bound.arrays.size()) {
    for (const Step& step : plan_.numbers) spread(step.to, step.type, step.data);
    const DefaultArithmetic arithmetic;
    for (const Step& step : plan_.fixed) compute(step);
    for (std::size_t i = 0; i < bound.arrays.size(); ++i) {
      const Array& array = bound.arrays[i];
      if (array.host == nullptr) continue;
      locate(i, static_cast<const char*>(array.host) + array.offset * size_of(array.type),
             array.origin);
    }
  }
  explicit Interpreter(const Graph& graph) : Interpreter(graph, graph) {}

  /// Says where an array that is no plain host array has the element of index `origin`.
  void locate(std::size_t array, const char* first, std::uint64_t origin) {
    places_[array] = {first, origin};
  }

  /// Those that the outputs depend on.
  [[nodiscard]] const std::vector<Step>& inputs() const { return plan_.inputs; }

  /// The lanes of an input's slot, or of an output, each as its type is `held_as`.
  [[nodiscard]] char* slot(std::uint32_t number) const {
    return reinterpret_cast<char*>(memory_.get()) + number * pitch_;
  }
  [[nodiscard]] char* output(std::size_t i) const { return slot(plan_.outputs[i]); }

  /// Copies `count` numbers of the input's type into its lanes from `first` on.
  void set_lanes(const Step& input, std::size_t first, const char* from, std::size_t count) const {
    const std::size_t size = size_of(input.type);
    if (size >= 4) {
      copy_lanes(slot(input.to) + first * size, from, size * count);
      return;
    }
    const std::uint32_t sign = is_signed_integer(input.type) ? 1U << (8 * size - 1) : 0;
    for (std::size_t k = 0; k < count; ++k) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, from + k * size, size);
      lanes<std::uint32_t>(input.to)[first + k] = (bits ^ sign) - sign;
    }
  }

  /// The reverse for output `i`, whose numbers have `size` bytes.
  void get_lanes(std::size_t i, std::size_t size, std::size_t first, char* to,
                 std::size_t count) const {
    if (size >= 4) {
      copy_lanes(to, output(i) + first * size, size * count);
      return;
    }
    for (std::size_t k = 0; k < count; ++k)
      std::memcpy(to + k * size, output(i) + 4 * (first + k), size);
  }

  /// Loads read these elements, of which lanes past the end repeat the last.
  void run(Part elements) {
    rows_ = static_cast<std::size_t>(divide_up(elements.count, row_size));
    elements_ = elements;
    for (std::size_t i = 0; i < plan_.steps.size(); ++i) {
      const Step& step = plan_.steps[i];
      if (step.loop != nullptr) {
        compute(step);
      } else if (step.code == Code::raise) {
        has_faulted_ = std::memchr(slot(step.a), 1, rows_ * row_size * 4) != nullptr;
      } else if (step.code == Code::tally) {
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a tally sets it.
        (*on_tally)(step, rows_* row_size);
      } else if (step.code == Code::scatter) {
        scatter(step);
      } else if (step.code >= Code::begin_if) {
        const std::size_t here = std::exchange(i, follow(step, i));
        unpolled_ += i < here ? here - i : 0;
        if (poll && unpolled_ > steps_between_polls) {
          unpolled_ = 0;
          (*poll)();
        }
      } else if (size_of(step.type) == 8) {
        move<std::uint64_t>(step);
      } else {
        move<std::uint32_t>(step);
      }
    }
  }

  /// Whether an element of the last run is at fault.
  [[nodiscard]] bool has_faulted() const { return has_faulted_; }

  /// Sets all lanes of a slot.
  void spread(std::uint32_t to, Type type, std::uint64_t bits) const {
    if (size_of(type) < 8) bits = (bits & 0xFFFFFFFFU) * 0x100000001U;
    char* first = slot(to);
    const std::size_t bytes = rows_ * row_size * (size_of(type) == 8 ? 8 : 4);
    for (std::size_t at = 0; at < bytes; at += 128) {
      for (std::size_t k = 0; k < 128; k += 8) std::memcpy(first + at + k, &bits, 8);
    }
  }

  /// The bits of an output's first lane; see `to_bits`.
  [[nodiscard]] std::uint64_t first_of(std::size_t i, Type type) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, output(i), size_of(type));
    return bits;
  }

  /// A copy of a known size needs no call, and single lanes are common.
  static void copy_lanes(char* to, const char* from, std::size_t bytes) {
    if (bytes == 4) {
      std::memcpy(to, from, 4);
    } else if (bytes == 8) {
      std::memcpy(to, from, 8);
    } else {
      std::memcpy(to, from, bytes);
    }
  }

  /// Called now and then inside loops. It may throw.
  std::optional<Callback> poll;
  /// Is given so many lanes of a `tally` step: keys in the slot `a`, values in `b`, a mask in `c`.
  std::optional<FunctionRef<void(const Step&, std::size_t)>> on_tally;

 private:
  static constexpr std::size_t steps_between_polls = 1U << 14U;

  /// A slot has one more than it needs, so that slots do not meet in a few sets of the cache.
  struct alignas(64) Line {
    std::array<char, 64> bytes;
  };

  struct Place {
    const char* first = nullptr;
    std::uint64_t origin = 0;
  };

  void compute(const Step& step) const {
    step.loop(slot(step.to), slot(step.a), slot(step.b), slot(step.c),
              {static_cast<std::uint32_t>(rows_), step.varying});
  }

  void scatter(const Step& step) const {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the map writes this array.
    char* first = const_cast<char*>(places_[step.data].first);
    const std::size_t size = size_of(step.type);
    const auto* mask = lanes<std::uint32_t>(step.c);
    const auto* index = lanes<std::uint64_t>(step.a);
    const char* from = slot(step.b);
    for (std::size_t k = 0; k < elements_.count; ++k, from += std::max<std::size_t>(size, 4)) {
      if (mask[k] != 0) copy_lanes(first + index[k] * size, from, size);
    }
  }

  template <class W>
  [[nodiscard]] W* lanes(std::uint64_t number) const {
    return reinterpret_cast<W*>(slot(static_cast<std::uint32_t>(number)));
  }

  /// A step that only moves bits, whatever their type.
  template <class W>
  void move(const Step& step) {
    const std::size_t count = rows_ * row_size;
    W* to = lanes<W>(step.to);
    const W* from = lanes<W>(step.a);
    const auto* mask = lanes<std::uint32_t>(step.b);
    const auto cell = [&](std::uint32_t first, std::uint32_t index, std::size_t k) -> W& {
      // A lane that has left may hold any index.
      return lanes<W>(
          std::min<std::uint64_t>(first + lanes<std::uint64_t>(index)[k], plan_.slots - 1))[k];
    };
    if (step.code == Code::load || step.code == Code::gather) {
      read(step, to);
    } else if (step.code == Code::exchange) {
      for (std::size_t k = 0; k < count; ++k) to[k] = from[step.data != 0 ? k ^ step.data : 0];
    } else if (step.code == Code::cells) {
      for (std::uint64_t i = 0; i < step.data; ++i)
        std::memcpy(lanes<W>(step.to + i), from, count * sizeof(W));
    } else if (step.code == Code::read_cell) {
      for (std::size_t k = 0; k < count; ++k) to[k] = cell(step.a, step.b, k);
    } else if (step.code == Code::assign_cell) {
      for (std::size_t k = 0; k < count; ++k) {
        if (mask[k] != 0) cell(step.to, step.c, k) = from[k];
      }
    } else if (step.code == Code::assign && step.b != 0 && !is_full(mask)) {
      for (std::size_t k = 0; k < count; ++k) to[k] ^= (to[k] ^ from[k]) & (W{0} - mask[k]);
    } else {
      std::memmove(to, from, count * sizeof(W));
    }
  }

  template <class W>
  void read(const Step& step, W* to) const {
    const Array& array = bound_.arrays[step.data];
    auto [first, origin] = places_[step.data];
    if (first == nullptr) fail<InvalidArgument>({"only a device can read a buffer"});
    const auto* given = lanes<std::uint64_t>(step.a);
    const std::size_t size = size_of(step.type);
    const std::uint64_t stride = array.stride * size_of(array.type);
    const bool gathers = step.code == Code::gather;
    std::size_t k = 0;
    if (!gathers) first += (elements_.first - origin) * stride + given[0];
    if (!gathers && stride == sizeof(W) && size == stride)
      std::memcpy(to, first, (k = elements_.count) * size);
    for (const std::uint64_t last = (gathers ? array.size : elements_.count) - 1;
         k < rows_ * row_size; ++k) {
      const char* element = first + std::min(gathers ? given[k] : k, last) * stride;
      W bits = 0;
      if (size == sizeof bits) {
        std::memcpy(&bits, element, sizeof bits);
      } else {
        std::memcpy(&bits, element, size);
      }
      to[k] = bits;
    }
  }

  [[nodiscard]] bool is_full(const std::uint32_t* mask) const {
    return std::memcmp(mask, slot(0), rows_ * row_size * sizeof *mask) == 0;
  }

  /// Takes the lanes without `condition` out of `mask`. Returns whether any is left.
  [[nodiscard]] bool narrow(std::uint32_t mask, std::uint32_t condition) const {
    std::uint32_t any = 0;
    for (std::size_t k = 0; k < rows_ * row_size; ++k)
      any |= lanes<std::uint32_t>(mask)[k] &= lanes<std::uint32_t>(condition)[k];
    return any != 0;
  }

  /// Returns the step after which to go on.
  [[nodiscard]] std::size_t follow(const Step& step, std::size_t here) const {
    const auto other = static_cast<std::size_t>(step.data);
    const Step& first =
        step.code == Code::end || step.code == Code::leave_unless ? plan_.steps[other] : step;
    if (step.code == Code::leave_unless)
      return narrow(step.b, step.a) ? here : static_cast<std::size_t>(first.data);
    const bool opens = step.code != Code::end;
    if (opens) std::memcpy(slot(step.b), slot(step.c), rows_ * row_size * sizeof(std::uint32_t));
    bool enters = first.code == Code::begin_repeat;
    if (first.code == Code::begin_if) enters = opens && narrow(step.b, step.a);
    if (first.code == Code::begin_loop) {
      const std::uint64_t turn = opens ? 0 : *lanes<std::uint64_t>(first.to) + 1;
      spread(first.to, Type::u64, turn);
      enters = turn < *lanes<std::uint64_t>(first.a);
    }
    return enters == opens ? here : other;
  }

  const Graph& bound_;
  StepList plan_;
  std::size_t pitch_;
  std::unique_ptr<Line[]> memory_;  // NOLINT(modernize-avoid-c-arrays): it needs no zeros.
  std::size_t rows_;
  Part elements_;
  std::vector<Place> places_;
  std::size_t unpolled_ = 0;  // Steps.
  bool has_faulted_ = false;
};

}  // namespace clfold::detail
