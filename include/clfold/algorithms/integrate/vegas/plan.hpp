// Where the points of a VEGAS iteration go. All on the host, from exact sums, and with operations
// that every host rounds alike.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/ir/operations.hpp"

namespace clfold::detail {

/// Cuts each axis of the unit cube into bins, all of which get equally many points.
template <class T>
class VegasGrid {
 public:
  static constexpr std::uint32_t bin_bits = 9;
  static constexpr std::uint32_t bins = 1U << bin_bits;

  explicit VegasGrid(std::size_t dimensions) : edges_(dimensions * (bins + 1)) {
    for (std::size_t i = 0; i < edges_.size(); ++i)
      edges_[i] = static_cast<T>(i % (bins + 1)) / bins;
  }

  [[nodiscard]] const std::vector<T>& edges() const { return edges_; }

  /// Moves the edges so that bins will have about equal `squares`, but for the share that is
  /// `kept`. `noise` is the relative variance of a plain mean over the points behind them.
  void refine(std::span<const T> squares, double noise, double kept) {
    // Noisy sums are smoothed over more of the axis, up to a limit.
    constexpr double radius_per_noise = 30;
    constexpr double greatest_radius = 0.06;
    // Even without noise, a jump must not come to lie in a wide bin.
    const auto radius =
        static_cast<std::uint32_t>(std::min(noise * radius_per_noise, greatest_radius) * bins) + 1;
    for (std::size_t axis = 0; axis * bins < squares.size(); ++axis) {
      Bins masses{};
      for (std::uint32_t bin = 0; bin < bins; ++bin) masses[bin] = squares[axis * bins + bin];
      for (int turn = 0; turn < 2; ++turn) smooth(masses, radius);
      move(&edges_[axis * (bins + 1)], masses, kept);
    }
  }

 private:
  using Bins = std::array<double, bins>;

  static void smooth(Bins& masses, std::uint32_t radius) {
    std::array<double, bins + 1> sums{};
    for (std::uint32_t bin = 0; bin < bins; ++bin) sums[bin + 1] = sums[bin] + masses[bin];
    for (std::uint32_t bin = 0; bin < bins; ++bin) {
      const std::uint32_t first = bin - std::min(bin, radius);
      const std::uint32_t end = std::min(bin + radius + 1, bins);
      masses[bin] = (sums[end] - sums[first]) / (end - first);
    }
  }

  static void move(T* edges, Bins masses, double kept) {
    double total = 0;
    for (double& mass : masses) total += mass = square_root(mass);
    if (!(total > 0 && std::isfinite(total))) return;
    // Some points stay as they were, and some stay even, so that no place is lost from sight.
    constexpr double even = 0.01;
    const std::vector<T> old(edges, edges + bins + 1);
    for (std::uint32_t bin = 0; bin < bins; ++bin) {
      masses[bin] = rounded(masses[bin] / total * ((1 - kept - even) * bins)) + kept +
                    rounded((double{old[bin + 1]} - old[bin]) * (even * bins));
    }
    double before = 0;
    for (std::uint32_t edge = 1, bin = 0; edge < bins; ++edge) {
      while (bin + 1 < bins && before + masses[bin] < edge) before += masses[bin++];
      const double part = std::min((edge - before) / masses[bin], 1.0);
      edges[edge] = static_cast<T>(old[bin] + rounded(part * (double{old[bin + 1]} - old[bin])));
    }
  }

  std::vector<T> edges_;
};

/// Cuts the cube, before the grid stretches it, into 2^`bits` equal cells by halving the axes in
/// turn. Rows of points go round the slots, and each slot belongs to one cell.
struct Strata {
  unsigned bits = 0;
  std::vector<std::uint32_t> owners{0};     // A power of two of them.
  std::vector<std::uint32_t> firsts{0, 1};  // Each cell's first slot, and the end.

  /// `sums` has each cell's weight, and the weighted sum of its values and of their squares. Cells
  /// get slots by Lepage's power 3/4 of their deviation.
  template <class T>
  static Strata of(std::span<const T> sums, unsigned bits, std::uint32_t slots) {
    constexpr double least_weight = 1e-30;  // For a cell that no point has reached.
    const std::size_t cells = std::size_t{1} << bits;
    std::vector<double> shares(cells + 1);
    double deviations = 0;
    double variances = 0;
    for (std::size_t cell = 0; cell < cells; ++cell) {
      const double weight = std::max(double{sums[3 * cell]}, least_weight);
      const double mean = sums[3 * cell + 1] / weight;
      const double variance = std::max(sums[3 * cell + 2] / weight - rounded(mean * mean), 0.0);
      const double root = square_root(square_root(variance));
      shares[cell + 1] = shares[cell] + rounded(root * square_root(root));
      deviations += square_root(variance);
      variances += variance;
    }
    // Cells break up the evenness of Sobol points, so they must promise a clear gain.
    constexpr double least_variance_ratio = 3;
    if (!(variances * static_cast<double>(cells) >
          least_variance_ratio * deviations * deviations) ||
        !std::isfinite(variances))
      return {};
    Strata strata{bits, {}, {0}};
    constexpr std::size_t greatest_thinning = 4;  // Of a cell's points, from an even share.
    const std::size_t least = std::max<std::size_t>((slots >> bits) / greatest_thinning, 1);
    const auto spare = static_cast<double>(slots - least * cells);
    for (std::uint32_t cell = 0; cell < cells; ++cell) {
      const auto extra = static_cast<std::size_t>(shares[cell + 1] / shares[cells] * spare);
      strata.owners.resize(least * (cell + 1) + extra, cell);
      strata.firsts.push_back(static_cast<std::uint32_t>(strata.owners.size()));
    }
    return strata;
  }
};

}  // namespace clfold::detail
