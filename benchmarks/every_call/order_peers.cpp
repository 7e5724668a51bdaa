// A scan, a filter and a radix sort. In each, a thread sums up its part, and then writes it.
#include <bit>
#include <numeric>
#include <type_traits>
#include <utility>

#include "../support/parallel.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

void wait_for_team() {
#pragma omp barrier
}

/// Returns the sum. Starting each block from 0 keeps a large `base` from swallowing a float.
template <class T>
T scan_block(const T* in, T* out, std::size_t size, T base) {
  T total = 0;
#pragma omp simd reduction(inscan, + : total)
  for (std::size_t i = 0; i < size; ++i) {
    total += in[i];
#pragma omp scan inclusive(total)
    out[i] = base + total;
  }
  return total;
}

constexpr unsigned digit_bits = 11;  // Three passes for a float, and six for a double.
using DigitCounts = std::array<std::uint32_t, std::size_t{1} << digit_bits>;

template <class T>
std::size_t digit(T value, unsigned pass) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr unsigned sign = 8 * sizeof(T) - 1;
  const auto bits = std::bit_cast<Bits>(value);
  const Bits rank = bits ^ (-(bits >> sign) | Bits{1} << sign);
  return (rank >> (pass * digit_bits)) % std::tuple_size_v<DigitCounts>;
}

/// Where `thread` puts its first element with each digit.
DigitCounts starts_of(const std::vector<DigitCounts>& counts, std::size_t thread) {
  DigitCounts earlier{};
  DigitCounts all{};
  for (std::size_t other = 0; other < counts.size(); ++other) {
    if (other == thread) earlier = all;
    for (std::size_t d = 0; d < all.size(); ++d) all[d] += counts[other][d];
  }
  std::uint32_t start = 0;
  for (std::size_t d = 0; d < all.size(); ++d) earlier[d] += std::exchange(start, start + all[d]);
  return earlier;
}

/// A stable sort. It calls `store(position, item)` for each `load(i)`, in the order of
/// `value(item)`.
template <class T, class Load, class Value, class Store>
void radix_sort(std::size_t size, Load load, Value value, Store store) {
  using Item = decltype(load(0));
  constexpr unsigned passes = (8 * sizeof(T) + digit_bits - 1) / digit_bits;
  static std::array<Aligned<Item>, 2> scratch;  // Kept, so that later calls fault in no pages.
  for (Aligned<Item>& items : scratch) items.resize(size);
  std::vector<DigitCounts> counts(team_size());
  in_parts(size, [&](Part part) {
    const auto move = [&](unsigned pass, auto from, auto to) {
      DigitCounts& own = counts[part.thread];
      own.fill(0);
      for (std::size_t i = part.first; i < part.end; ++i) ++own[digit(value(from(i)), pass)];
      wait_for_team();
      DigitCounts next = starts_of(counts, part.thread);
      for (std::size_t i = part.first; i < part.end; ++i) {
        const Item item = from(i);
        to(next[digit(value(item), pass)]++, item);
      }
      wait_for_team();
    };
    const auto input = [](unsigned pass) {
      return [items = scratch[(pass - 1) % 2].data()](std::size_t i) { return items[i]; };
    };
    const auto output = [](unsigned pass) {
      return [items = scratch[pass % 2].data()](std::size_t i, Item item) { items[i] = item; };
    };
    move(0, load, output(0));
    for (unsigned pass = 1; pass < passes - 1; ++pass) move(pass, input(pass), output(pass));
    move(passes - 1, input(passes - 1), store);
  });
}

}  // namespace

template <class T>
std::span<T> scan(const Aligned<T>& x, Aligned<T>& out) {
  constexpr std::size_t block = 2048;
  std::vector<double> totals(team_size());
  in_parts(x.size(), [&](Part part) {
    if (part.thread + 1 < totals.size()) {
      totals[part.thread] =
          part_sums<T, 1>(part, [&](std::size_t i) { return std::array{x[i]}; })[0];
    }
    wait_for_team();
    double base = std::reduce(totals.data(), totals.data() + part.thread);
    for (std::size_t i = part.first; i < part.end; i += block) {
      base += scan_block(&x[i], &out[i], std::min(block, part.end - i), static_cast<T>(base));
    }
  });
  return out;
}

template <class T>
std::span<T> filter(const Aligned<T>& x, Aligned<T>& out) {
  std::vector<std::size_t> counts(team_size());
  in_parts(x.size(), [&](Part part) {
    unsigned kept = 0;
    for (std::size_t i = part.first; i < part.end; ++i)
      kept += x[i] > CallConstants::threshold ? 1U : 0U;
    counts[part.thread] = kept;
    wait_for_team();
    std::size_t at = std::reduce(counts.data(), counts.data() + part.thread);
    // Without a branch on the data, which would be mispredicted half of the time.
    for (std::size_t i = part.first, end = at + kept; at < end; ++i) {
      const T value = x[i];
      out[at] = value;
      at += value > CallConstants::threshold ? 1U : 0U;
    }
  });
  return std::span(out).first(std::reduce(counts.begin(), counts.end()));
}

template <class T>
std::span<T> sort(const Aligned<T>& x, Aligned<T>& out) {
  radix_sort<T>(
      x.size(), [&](std::size_t i) { return x[i]; }, [](T item) { return item; },
      [&](std::size_t i, T item) { out[i] = item; });
  return out;
}

template <class T>
std::span<std::uint64_t> argsort(const Aligned<T>& x, Aligned<std::uint64_t>& out) {
  struct Item {
    T value;
    std::uint32_t index;
  };
  radix_sort<T>(
      x.size(), [&](std::size_t i) { return Item{x[i], static_cast<std::uint32_t>(i)}; },
      [](Item item) { return item.value; }, [&](std::size_t i, Item item) { out[i] = item.index; });
  return out;
}

template std::span<float> scan(const Aligned<float>&, Aligned<float>&);
template std::span<double> scan(const Aligned<double>&, Aligned<double>&);
template std::span<float> filter(const Aligned<float>&, Aligned<float>&);
template std::span<double> filter(const Aligned<double>&, Aligned<double>&);
template std::span<float> sort(const Aligned<float>&, Aligned<float>&);
template std::span<double> sort(const Aligned<double>&, Aligned<double>&);
template std::span<std::uint64_t> argsort(const Aligned<float>&, Aligned<std::uint64_t>&);
template std::span<std::uint64_t> argsort(const Aligned<double>&, Aligned<std::uint64_t>&);

}  // namespace speed::peer
