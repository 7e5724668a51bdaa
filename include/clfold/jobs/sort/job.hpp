// A stable sort of keys in a device's memory, with or without a value for each.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/launch.hpp"
#include "clfold/runtime/workspace.hpp"

CLFOLD_BEGIN_WARM

struct SortWork {
  static constexpr unsigned wide_digit = 10;  // Bits.
  /// The most keys that a GPU's tiles count in one word. Tests lower it.
  static inline std::uint64_t portion_keys = (1U << 30U) - 1;

  struct Arrays {
    Destination keys{};
    Destination values{};
  };

  struct Sorted {
    Arrays arrays{};
    std::uint64_t least = 0;                  // No rank is lower,
    std::uint64_t range = ~std::uint64_t{0};  // and none is more than this above it.
    /// If this is not empty, no keys have been written. It counts those of each rank from `least`
    /// on.
    std::vector<std::uint64_t> counts{};
  };

  /// With memory from the workspace for what is missing.
  [[nodiscard]] Arrays completed(Arrays arrays, Workspace& space) const {
    if (arrays.keys.memory == nullptr) arrays.keys.memory = space.take(count * size_of(key));
    if (arrays.values.memory == nullptr && value_bytes != 0)
      arrays.values.memory = space.take(count * value_bytes);
    return arrays;
  }

  [[nodiscard]] std::uint64_t length() const { return count / rows; }

  /// Whether the values are positions that fit 32 bits.
  [[nodiscard]] bool has_short_positions() const {
    return value_bytes != 0 && in.values.memory == nullptr && length() >> 32U == 0;
  }

  /// Whether the keys are needed only to order the values.
  [[nodiscard]] bool drops_keys() const { return out.keys.memory == nullptr && !only_groups; }

  [[nodiscard]] bool is_all_on_host() const {
    return is_on_host(in.keys.memory) && is_on_host(in.values.memory) &&
           is_on_host(out.keys.memory) && is_on_host(out.values.memory);
  }

  Type key = Type::f32;
  unsigned value_bytes = 0;
  std::uint64_t count = 0;  // Not 0.
  std::uint64_t rows = 1;   // Of equal length. Each is sorted by itself.
  bool descending = false;
  Launch launch{};
  Arrays in{};  // Without its values, they are the keys' positions in their rows.
  /// Each is taken from the workspace if it is missing. It may be what `in` has.
  Arrays out{};
  /// For `by_key`: it may end in the workspace if that saves a pass, and give counts for keys.
  bool only_groups = false;
  bool suits_wide_digit = false;  // The keys seem to need one of 10 bits, or two of 8.
  /// Told the passes that are done, and all. It may throw.
  std::function<void(unsigned, unsigned)> after_pass{};
};

CLFOLD_END
