// Quantiles, top k and sorts of each line, beside OpenMP over the lines with the standard library.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../support/seeded.hpp"
#include "../support/timing.hpp"

using namespace clfold;

namespace {

using Levels = std::vector<double>;

template <class T>
std::string name_of(const char* work, std::size_t lines, std::size_t length) {
  return std::string(work) + ", " + std::to_string(lines) + " x " + std::to_string(length) +
         (sizeof(T) == 4 ? " float" : " double");
}

/// `ours()` gives a result, and `peer()` leaves one with which `agrees` compares it.
template <class Ours, class Agrees>
bool compare(const std::string& name, const Ours& ours, const speed::Timed& peer,
             const Agrees& agrees) {
  constexpr double seconds = 0.08;  // For each side.
  std::optional result{ours()};
  std::vector<double> our_times;
  std::vector<double> peer_times;
  speed::sample_times([&] { result.emplace(ours()); }, seconds, our_times);
  speed::sample_times(peer, seconds, peer_times);
  speed::let_threads_sleep();
  const double own = speed::median_time(our_times);
  const double other = speed::median_time(peer_times);
  const bool is_right = agrees(*result);
  std::printf("%-52s %9.3f ms  peer %9.3f ms  ratio %6.2f%s\n", name.c_str(), own * 1e3,
              other * 1e3, other / own, is_right ? "" : "  DIFFERENT");
  (void)std::fflush(stdout);
  return is_right;
}

/// `element(line, i)` gives the peer its data. The levels rise.
template <class T, class Ours, class Element>
bool quantiles(const char* work, std::size_t lines, std::size_t length, const Levels& levels,
               const Ours& ours, const Element& element) {
  std::vector<double> expected(lines * levels.size());
  const auto peer = [&] {
#pragma omp parallel
    {
      std::vector<T> own(length);
#pragma omp for schedule(guided)
      for (std::size_t line = 0; line < lines; ++line) {
        for (std::size_t i = 0; i < length; ++i) own[i] = element(line, i);
        T* from = own.data();
        T* const end = from + length;
        for (std::size_t k = 0; k < levels.size(); ++k) {
          const double place = levels[k] * static_cast<double>(length - 1);
          T* const low = own.data() + static_cast<std::size_t>(place);
          std::nth_element(std::exchange(from, low), low, end);
          const double high = *std::min_element(low + 1, end);
          expected[line * levels.size() + k] = *low + (place - std::floor(place)) * (high - *low);
        }
      }
    }
  };
  return compare(name_of<T>(work, lines, length), ours, peer, [&](const auto& found) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::fabs(found[i / levels.size()][i % levels.size()] - expected[i]) > 1e-6) return false;
    }
    return true;
  });
}

template <class T>
bool stored_quantiles(std::size_t lines, std::size_t length, bool tries_all = false) {
  const Levels levels{0.05, 0.5, 0.95};
  const auto values = speed::seeded_values<T>(1, lines * length);
  const Buffer<T> buffer{values};
  const auto in_row = [&](std::size_t line, std::size_t i) { return values[line * length + i]; };
  bool agrees = quantiles<T>(
      "3 quantiles of rows", lines, length, levels,
      [&] { return Quantiles<T>{}.rows(buffer, length, levels); }, in_row);
  if (!tries_all) return agrees;
  agrees &= quantiles<T>(
      "the same of a host range", lines, length, levels,
      [&] { return Quantiles<T>{}.rows(values, length, levels); }, in_row);
  agrees &= quantiles<T>(
      "3 quantiles of columns", lines, length, levels,
      [&] { return Quantiles<T>{}.columns(buffer, lines, levels); },
      [&](std::size_t line, std::size_t i) { return values[i * lines + line]; });
  return agrees;
}

/// Both sides draw by a hash of the element's number.
bool bootstrap(std::size_t resamples, std::size_t size) {
  const auto values = speed::seeded_values<float>(2, size);
  const Table<float> table{std::vector<float>(values.begin(), values.end())};
  const auto hash = [](auto number) {
    const auto mixed = number * 0x9E3779B1U;
    return (mixed ^ mixed >> 15U) * 0x85EBCA77U;
  };
  const auto draw = [&](auto i) {
    return table[cast<std::uint64_t>(hash(cast<std::uint32_t>(i))) * size >> 32U];
  };
  return quantiles<float>(
      "bootstrap of a median", resamples, size, {0.5},
      [&] { return Quantiles<float>{}.rows(indices(resamples * size), size, draw, {0.5}); },
      [&](std::size_t line, std::size_t i) {
        return values[hash(static_cast<std::uint32_t>(line * size + i)) * size >> 32U];
      });
}

/// The peer fills a block with `element(line, i)` in vectors, and offers that to a small heap.
template <class T, class Ours, class Element>
bool least(const char* work, std::size_t lines, std::size_t length, std::size_t k, const Ours& ours,
           const Element& element) {
  using Entry = std::pair<T, std::size_t>;
  std::vector<Entry> expected(lines * k);
  const auto peer = [&] {
#pragma omp parallel for schedule(guided)
    for (std::size_t line = 0; line < lines; ++line) {
      Entry* heap = &expected[line * k];
      std::fill_n(heap, k, Entry{HUGE_VALF, 0});
      std::array<T, 64> block{};
      const Element own = element;  // So that its pointers stay in registers.
      for (std::size_t first = 0; first < length; first += block.size()) {
        const std::size_t count = std::min(block.size(), length - first);
        const T threshold = heap->first;
        int hits = 0;
#pragma omp simd reduction(+ : hits)
        for (std::size_t i = 0; i < count; ++i) {
          block[i] = own(line, first + i);
          hits += block[i] < threshold ? 1 : 0;
        }
        for (std::size_t i = 0; hits != 0 && i < count; ++i) {
          if (block[i] >= heap->first) continue;
          std::pop_heap(heap, heap + k);
          heap[k - 1] = {block[i], first + i};
          std::push_heap(heap, heap + k);
        }
      }
      std::sort_heap(heap, heap + k);
    }
  };
  return compare(name_of<T>(work, lines, length), ours, peer, [&](const auto& found) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::fabs(found[i / k][i % k].value - expected[i].first) > 1e-6) return false;
    }
    return true;
  });
}

template <class T>
bool stored_least(std::size_t lines, std::size_t length, std::size_t k) {
  const auto values = speed::seeded_values<T>(3, lines * length);
  const Buffer<T> buffer{values};
  return least<T>(("least " + std::to_string(k)).c_str(), lines, length, k,
                  [&] { return BottomK<T>{}.rows(buffer, length, k); },
                  [=, data = values.data()](std::size_t line, std::size_t i) {
                    return data[line * length + i];
                  });
}

bool neighbours(std::size_t count) {
  const auto x = speed::seeded_values<float>(4, count);
  const auto y = speed::seeded_values<float>(5, count);
  const auto z = speed::seeded_values<float>(6, count);
  const auto distance = [](const auto& xs, const auto& ys, const auto& zs, auto i, auto j) {
    const auto dx = xs[i] - xs[j];
    const auto dy = ys[i] - ys[j];
    const auto dz = zs[i] - zs[j];
    return dx * dx + dy * dy + dz * dz;
  };
  const Buffer<float> xs{x};
  const Buffer<float> ys{y};
  const Buffer<float> zs{z};
  const auto map = [&](auto i, auto j) { return distance(xs, ys, zs, i, j); };
  return least<float>(
      "10 nearest neighbours in 3-D", count, count, 10,
      [&] { return BottomK<float>{}.rows(indices(count, count), count, map, 10); },
      [=, a = x.data(), b = y.data(), c = z.data()](std::size_t i, std::size_t j) {
        return distance(a, b, c, i, j);
      });
}

template <class T>
bool sorts(std::size_t lines, std::size_t length) {
  const auto values = speed::seeded_values<T>(7, lines * length);
  const Buffer<T> buffer{values};
  std::vector<T> sorted(values.size());
  const auto sort = [&] {
#pragma omp parallel for schedule(guided)
    for (std::size_t line = 0; line < lines; ++line) {
      T* own = &sorted[line * length];
      std::sort(own, std::copy_n(&values[line * length], length, own));
    }
  };
  std::vector<std::uint64_t> order(values.size());
  const auto argsort = [&] {
#pragma omp parallel
    {
      std::vector<std::pair<T, std::uint32_t>> own(length);
#pragma omp for schedule(guided)
      for (std::size_t line = 0; line < lines; ++line) {
        for (std::uint32_t i = 0; i < length; ++i) own[i] = {values[line * length + i], i};
        std::sort(own.begin(), own.end());
        for (std::size_t i = 0; i < length; ++i) order[line * length + i] = own[i].second;
      }
    }
  };
  const bool agrees = compare(
      name_of<T>("sort", lines, length), [&] { return Sort<T>{}.rows(buffer, length); }, sort,
      [&](const auto& found) { return found.to_vector() == sorted; });
  return compare(
             name_of<T>("argsort", lines, length),
             [&] { return ArgSort<T>{}.rows(buffer, length); }, argsort,
             [&](const auto& found) { return found.to_vector() == order; }) &&
         agrees;
}

}  // namespace

int main() try {
  const bool is_large = !device().is_cpu();
  const std::size_t more = is_large ? 8 : 1;
  std::printf("%s, beside %d threads\n", device().name().c_str(), omp_get_max_threads());
  const std::array results{
      stored_quantiles<float>(40, 1'000'000, true),
      stored_quantiles<double>(700, 9000 * more, true),
      stored_quantiles<float>(200'000, 23),
      stored_quantiles<float>(3, 3'000'000 * more),
      stored_quantiles<float>(30, 100),
      bootstrap(10'000, 1000),
      bootstrap(is_large ? 10'000 : 300, 100'000),
      neighbours(50'000),
      stored_least<float>(100'000, 90, 5),
      stored_least<float>(7, 3'000'000 * more, 10),
      stored_least<double>(500 * more, 20'000, 100),
      stored_least<float>(50 * more, 100'000, 3000),
      sorts<float>(300'000 * more, 13),
      sorts<float>(5000 * more, 900),
      sorts<float>(200 * more, 21'000),
      sorts<double>(15'000 * more, 300),
      sorts<double>(5, 700'000 * more),
  };
  return std::ranges::all_of(results, std::identity{}) ? 0 : 1;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
