// Quantiles, top k and sorts of each line, beside OpenMP over the lines with the standard library.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../support/record.hpp"
#include "../support/seeded.hpp"

using namespace clfold;

namespace {

using Levels = std::vector<double>;

/// `ours()` gives a result, and `peer()` leaves one with which `agrees` compares it.
template <class T, class Ours, class Agrees>
void compare(const std::string& work, std::size_t lines, std::size_t length, const Ours& ours,
             const speed::Timed& peer, const Agrees& agrees) {
  std::optional<decltype(ours())> result;
  speed::compare(
      {work, speed::counted(lines) + " by " + speed::counted_in<T>(length), "OpenMP"},
      [&] { result.emplace(ours()); }, peer, speed::Threads::all,
      [&] { return result && agrees(*result); });
}

/// `element(line, i)` gives the peer its data. The levels rise.
template <class T, class Ours, class Element>
void quantiles(const std::string& work, std::size_t lines, std::size_t length, const Levels& levels,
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
  compare<T>(work, lines, length, ours, peer, [&](const auto& found) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::fabs(found[i / levels.size()][i % levels.size()] - expected[i]) > 1e-6) return false;
    }
    return true;
  });
}

template <class T>
void stored_quantiles(const std::string& work, std::size_t lines, std::size_t length,
                      bool by_columns = false) {
  if (!speed::is_chosen(work)) return;
  const Levels levels{0.05, 0.5, 0.95};
  const auto values = speed::seeded_values<T>(1, lines * length);
  const Buffer<T> buffer{values};
  quantiles<T>(
      work, lines, length, levels,
      [&] {
        return by_columns ? Quantiles<T>{}.columns(buffer, lines, levels)
                          : Quantiles<T>{}.rows(buffer, length, levels);
      },
      [&](std::size_t line, std::size_t i) {
        return values[by_columns ? i * lines + line : line * length + i];
      });
}

/// Both sides draw by a hash of the element's number.
void bootstrap(std::size_t resamples, std::size_t size) {
  const auto values = speed::seeded_values<float>(2, size);
  const Table<float> table{std::vector<float>(values.begin(), values.end())};
  const auto hash = [](auto number) {
    const auto mixed = number * 0x9E3779B1U;
    return (mixed ^ mixed >> 15U) * 0x85EBCA77U;
  };
  const auto draw = [&](auto i) {
    return table[cast<std::uint64_t>(hash(cast<std::uint32_t>(i))) * size >> 32U];
  };
  quantiles<float>(
      "bootstrap of a median", resamples, size, {0.5},
      [&] { return Quantiles<float>{}.rows(indices(resamples * size), size, draw, {0.5}); },
      [&](std::size_t line, std::size_t i) {
        return values[hash(static_cast<std::uint32_t>(line * size + i)) * size >> 32U];
      });
}

/// The peer fills a block with `element(line, i)` in vectors, and offers that to a small heap.
template <class T, class Ours, class Element>
void least(const char* work, std::size_t lines, std::size_t length, std::size_t k, const Ours& ours,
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
  compare<T>(work, lines, length, ours, peer, [&](const auto& found) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::fabs(found[i / k][i % k].value - expected[i].first) > 1e-6) return false;
    }
    return true;
  });
}

template <class T>
void stored_least(std::size_t lines, std::size_t length, std::size_t k) {
  const std::string work = "the least " + speed::counted(k) + " of each row";
  if (!speed::is_chosen(work)) return;
  const auto values = speed::seeded_values<T>(3, lines * length);
  const Buffer<T> buffer{values};
  least<T>(
      work.c_str(), lines, length, k, [&] { return BottomK<T>{}.rows(buffer, length, k); },
      [=, data = values.data()](std::size_t line, std::size_t i) {
        return data[line * length + i];
      });
}

template <class T>
void sorts(std::size_t lines, std::size_t length) {
  if (!speed::is_chosen("sort of each row") && !speed::is_chosen("argsort of each row")) return;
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
  compare<T>(
      "sort of each row", lines, length, [&] { return Sort<T>{}.rows(buffer, length); }, sort,
      [&](const auto& found) { return found.to_vector() == sorted; });
  compare<T>(
      "argsort of each row", lines, length, [&] { return ArgSort<T>{}.rows(buffer, length); },
      argsort, [&](const auto& found) { return found.to_vector() == order; });
}

void time_lines(const speed::Arguments& /*arguments*/) {
  const std::size_t more = device().is_gpu() ? 8 : 1;
  stored_quantiles<float>("3 quantiles of long rows", 40, 1'000'000);
  stored_quantiles<double>("3 quantiles of long rows", 700, 9000 * more);
  stored_quantiles<float>("3 quantiles of long columns", 40, 1'000'000, true);
  stored_quantiles<float>("3 quantiles of many short rows", 200'000, 23);
  stored_quantiles<float>("3 quantiles of few short rows", 30, 100);
  bootstrap(10'000, 1000);
  stored_least<float>(100'000, 90, 5);
  stored_least<float>(7, 3'000'000 * more, 10);
  stored_least<double>(500 * more, 20'000, 100);
  stored_least<float>(50 * more, 100'000, 3000);
  sorts<float>(300'000 * more, 13);
  sorts<float>(5000 * more, 900);
  sorts<float>(200 * more, 21'000);
  sorts<double>(15'000 * more, 300);
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Shapes", time_lines, {{"--seconds", "0.12"}});
}
