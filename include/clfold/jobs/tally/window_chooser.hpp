// Chooses a tally's window from a sample of its values. The choice changes speed and memory only.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "clfold/jobs/tally/cells.hpp"

CLFOLD_BEGIN_WARM

class WindowChooser {
 public:
  explicit WindowChooser(const TallyShape& shape) : shape_(shape), seen_(shape.ranges.size()) {}

  /// A window above all numbers, so that a launch spills every value.
  static Window sampling_window() {
    Window window{.planes = 4, .main = 2};
    window.units.fill(4096);
    return window;
  }

  /// Values that were picked fairly say where most lie. Others only widen the window.
  void note(std::span<const Term> terms, bool fair) {
    std::vector<std::vector<int>> tops(seen_.size());
    for (const Term& term : terms) {
      const std::size_t tally = shape_.tally_of(term.key);
      tops[tally].push_back(term.top());
      seen_[tally].lowest = std::min(seen_[tally].lowest, term.exponent);
      seen_[tally].highest = std::max(seen_[tally].highest, term.top());
    }
    for (std::size_t tally = 0; tally < seen_.size(); ++tally) {
      std::vector<int>& own = tops[tally];
      if (own.empty() || (seen_[tally].is_placed && !fair)) continue;
      const auto high =
          own.begin() + static_cast<std::ptrdiff_t>(own.size() - divide_up(own.size(), rare));
      std::nth_element(own.begin(), high, own.end());
      seen_[tally].usual = *high;
      seen_[tally].is_placed = true;
    }
  }

  /// Holds all that was seen, unless that needs more than the least planes and more than `bytes`.
  [[nodiscard]] Window window(std::uint64_t bytes) const {
    Window window;
    if (!is_real(shape_.type)) {
      window.units.fill(shape_.depth() == 2 ? digit_bits : 0);
      return window;
    }
    const int least_below = std::max(shape_.depth() - 1, 1);
    int below = least_below;
    int above = 1;
    for (std::size_t tally = 0; tally < seen_.size(); ++tally) {
      const Seen& seen = seen_[tally];
      const int unit = window.units[tally] = unit_for(seen.usual, shape_.ranges[tally].squares);
      if (!seen.is_placed) continue;
      const int margin = 4 + std::max(seen.highest - seen.lowest - 128, 0) / 4;
      below = std::max(below, (unit - seen.lowest + margin + digit_bits - 1) / digit_bits);
      above = std::max(above, (seen.highest + margin + 32 - unit) / digit_bits);
    }
    const auto most =
        static_cast<int>(std::min<std::uint64_t>(bytes / (8 * shape_.pitch()), most_planes));
    while (below + above >= most && below + above > least_below + 1) {
      --(below - least_below >= above - 1 ? below : above);
    }
    window.main = below;
    window.planes = below + 1 + above;
    return window;
  }

 private:
  static constexpr std::uint64_t most_planes = 200;  // More than any type needs.
  static constexpr int usual_bits = digit_bits - 10;
  static constexpr int quick_bits = 46;    // Of the greatest value that `add_lanes` adds quickly.
  static constexpr std::size_t rare = 16;  // One value in so many is above the usual ones.

  struct Seen {
    bool is_placed = false;
    int usual = 0;  // Few values are above 2 to this power.
    int lowest = 8192;
    int highest = -8192;
  };

  /// A usual value leaves room in its word for a thousand more. The quick way of adding must reach
  /// neither infinities nor denormals, which it does not know.
  [[nodiscard]] int unit_for(int usual, bool squares) const {
    const bool is_float = shape_.type == Type::f32;
    const int power = squares ? 2 : 1;
    const int least = power * (is_float ? -149 : -1074) + digit_bits * (shape_.depth() - 1);
    return std::min(std::max(usual - usual_bits, least),
                    power * (is_float ? 128 : 1024) - quick_bits);
  }

  const TallyShape& shape_;
  std::vector<Seen> seen_;
};

/// The window of a program's last call. Where samples keep giving much the same one, some calls do
/// without a sample.
class RecentWindow {
 public:
  /// Whether a call with so many `keys` may use `window` again.
  bool lend(std::uint32_t keys) {
    if (keys != keys_ || loans_ == 0) return false;
    --loans_;
    return true;
  }

  [[nodiscard]] const Window& window() const { return window_; }

  void note_sampled(const Window& window, std::uint32_t keys) {
    const auto are_near = [](int a, int b) { return std::abs(a - b) <= near_bits; };
    const bool agrees = keys == keys_ && std::equal(window.units.begin(), window.units.end(),
                                                    window_.units.begin(), are_near);
    loans_ = agrees ? most_loans : 0;
    window_ = window;
    keys_ = keys;
  }

  /// Says that it has suited the values badly.
  void distrust() { keys_ = 0; }

  bool has_spread_keys = false;    // In its sample.
  std::uint32_t crowded_keys = 0;  // With so many, unchecked adds have once been in vain.

 private:
  static constexpr int near_bits = 2;
  static constexpr unsigned most_loans = 15;  // Not every way of suiting badly is noticed.

  Window window_;
  std::uint32_t keys_ = 0;
  unsigned loans_ = 0;
};

CLFOLD_END
