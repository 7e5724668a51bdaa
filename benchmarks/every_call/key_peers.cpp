// Results by bin, key, row and column, with a table for each thread.
#include <functional>
#include <limits>
#include <utility>

#include "../support/parallel.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

/// Each thread calls `fill(part, table)` on a table that holds `start`, and the tables are merged.
template <class Entry, class Fill, class Merge = std::plus<>>
std::vector<Entry> merged_tables(std::size_t size, std::size_t entries, Entry start, Fill fill,
                                 Merge merge = {}) {
  std::vector<std::vector<Entry>> tables(team_size());
  const auto fill_own = [&](Part part) {
    std::vector<Entry> table(entries, start);
    fill(part, table.data());
    tables[part.thread] = std::move(table);
  };
  in_parts(size, fill_own, 1);
  std::vector<Entry> all = std::move(tables[0]);
  for (const std::vector<Entry>& table : std::span(tables).subspan(1)) {
    std::transform(all.begin(), all.end(), table.begin(), all.begin(), merge);
  }
  return all;
}

}  // namespace

/// The bins of a block are found in vectors. One more bin takes the elements that miss.
template <class T>
std::vector<std::uint32_t> histogram(const Aligned<T>& x) {
  constexpr std::size_t block = 256;
  constexpr int bins = CallConstants::bins;
  const auto count = [&](Part part, std::uint32_t* counts) {
    std::array<int, block> found;
    for (std::size_t first = part.first; first < part.end; first += block) {
      const std::size_t size = std::min(block, part.end - first);
      for (std::size_t i = 0; i < size; ++i) {
        const T value = x[first + i];
        const T inside = std::fmin(value * bins, T{bins - 1});
        found[i] = static_cast<int>(std::fmin(value, 1 - value) >= 0 ? inside : T{bins});
      }
      for (std::size_t i = 0; i < size; ++i) ++counts[found[i]];
    }
  };
  std::vector<std::uint32_t> counts = merged_tables(x.size(), bins + 1, std::uint32_t{0}, count);
  counts.pop_back();
  return counts;
}

template <class T>
std::vector<T> tally(const Aligned<std::int32_t>& keys, const Aligned<T>& x) {
  return merged_tables(x.size(), CallConstants::keys, T{0}, [&](Part part, T* sums) {
    for (std::size_t i = part.first; i < part.end; ++i) sums[keys[i]] += x[i];
  });
}

template <class T>
std::vector<T> max_by_key(const Aligned<std::int32_t>& keys, const Aligned<T>& x) {
  constexpr T absent = std::numeric_limits<T>::lowest();
  const auto greater = [](T a, T b) { return std::fmax(a, b); };
  const auto fill = [&](Part part, T* most) {
    for (std::size_t i = part.first; i < part.end; ++i)
      most[keys[i]] = greater(most[keys[i]], x[i]);
  };
  std::vector<T> maxima = merged_tables(x.size(), CallConstants::keys, absent, fill, greater);
  std::erase(maxima, absent);
  return maxima;
}

template <class T>
std::span<T> rows(const Aligned<T>& x, Aligned<T>& out) {
  const std::size_t width = CallConstants::columns(x.size());
  const auto add_rows = [&](Part part) {
    for (std::size_t row = part.first; row < part.end; ++row) {
      T total = 0;
      for (std::size_t i = 0; i < width; ++i) total += x[row * width + i];
      out[row] = total;
    }
  };
  in_parts(x.size() / width, add_rows, 1);
  return std::span(out).first(x.size() / width);
}

template <class T>
std::span<T> columns(const Aligned<T>& x, Aligned<T>& out) {
  const std::size_t width = CallConstants::columns(x.size());
  const auto add_rows = [&x, width](Part part, T* __restrict sums) {
    for (std::size_t row = part.first; row < part.end; ++row) {
      for (std::size_t i = 0; i < width; ++i) sums[i] += x[row * width + i];
    }
  };
  std::ranges::copy(merged_tables(x.size() / width, width, T{0}, add_rows), out.begin());
  return std::span(out).first(width);
}

template std::vector<std::uint32_t> histogram(const Aligned<float>&);
template std::vector<std::uint32_t> histogram(const Aligned<double>&);
template std::vector<float> tally(const Aligned<std::int32_t>&, const Aligned<float>&);
template std::vector<double> tally(const Aligned<std::int32_t>&, const Aligned<double>&);
template std::vector<float> max_by_key(const Aligned<std::int32_t>&, const Aligned<float>&);
template std::vector<double> max_by_key(const Aligned<std::int32_t>&, const Aligned<double>&);
template std::span<float> rows(const Aligned<float>&, Aligned<float>&);
template std::span<double> rows(const Aligned<double>&, Aligned<double>&);
template std::span<float> columns(const Aligned<float>&, Aligned<float>&);
template std::span<double> columns(const Aligned<double>&, Aligned<double>&);

}  // namespace speed::peer
