// The tallies of one call, laid end to end in one run of keys.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

struct TallyShape {
  static constexpr std::size_t tally_limit = 16;
  static constexpr std::uint64_t key_limit = std::uint64_t{1} << 28U;

  struct Range {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    bool squares = false;  // It sums the exact squares of its values.
  };

  void add(std::uint64_t keys, bool squares = false) {
    ranges.push_back({size(), static_cast<std::uint32_t>(size() + keys), squares});
    has_squares = has_squares || squares;
  }

  [[nodiscard]] std::uint32_t size() const { return ranges.empty() ? 0 : ranges.back().end; }

  /// Kernels send idle lanes to one more key.
  [[nodiscard]] std::size_t pitch() const { return std::size_t{size()} + 1; }

  [[nodiscard]] std::size_t tally_of(std::uint32_t key) const {
    std::size_t tally = 0;
    while (key >= ranges[tally].end) ++tally;
    return tally;
  }

  /// The words that one add of an ordinary value changes.
  [[nodiscard]] int depth() const { return (size_of(type) == 8 ? 2 : 1) + (has_squares ? 1 : 0); }

  Type type = Type::f32;
  std::vector<Range> ranges{};
  bool has_squares = false;
};

}  // namespace clfold::detail
