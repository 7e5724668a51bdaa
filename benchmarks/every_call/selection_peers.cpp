// The greatest elements and the median, found without sorting.
#include <cmath>
#include <limits>
#include <numeric>

#include "../support/parallel.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

constexpr std::size_t block = 256;

template <class T>
struct Ranked {
  T value = std::numeric_limits<T>::lowest();
  std::size_t index = 0;
};

/// The first index wins a tie.
constexpr auto is_better = [](const auto& a, const auto& b) {
  return a.value > b.value || (a.value == b.value && a.index < b.index);
};

template <class T>
T greatest(const Aligned<T>& x, std::size_t first, std::size_t end) {
  T most = std::numeric_limits<T>::lowest();
  for (std::size_t i = first; i < end; ++i) most = std::fmax(most, x[i]);
  return most;
}

template <class T>
T element_of_rank(std::vector<T>& values, std::size_t rank) {
  std::nth_element(values.data(), values.data() + rank, values.data() + values.size());
  return values[rank];
}

/// Returns how many elements are below `low`, and puts those from there to `high` into `between`.
template <class T>
std::size_t bracket(const Aligned<T>& x, T low, T high, std::vector<T>& between) {
  std::vector<std::size_t> below(team_size());
  std::vector<std::vector<T>> found(team_size());
  in_parts(x.size(), [&, low, high](Part part) {
    std::vector<T> own;
    std::array<T, block> kept;
    unsigned lower = 0;
    for (std::size_t first = part.first; first < part.end; first += block) {
      const std::size_t end = std::min(first + block, part.end);
      for (std::size_t i = first; i < end; ++i) lower += x[i] < low ? 1U : 0U;
      std::size_t count = 0;
      for (std::size_t i = first; i < end; ++i) {
        const T value = x[i];
        kept[count] = value;
        count += std::fmin(value - low, high - value) >= 0 ? 1U : 0U;
      }
      own.insert(own.end(), kept.data(), kept.data() + count);
    }
    below[part.thread] = lower;
    found[part.thread] = std::move(own);
  });
  for (const std::vector<T>& own : found) between.insert(between.end(), own.begin(), own.end());
  return std::reduce(below.begin(), below.end());
}

}  // namespace

/// Finds the best block in vectors, and searches only that.
template <class T>
std::size_t argmax(const Aligned<T>& x) {
  std::vector<Ranked<T>> blocks(team_size());
  in_parts(x.size(), [&](Part part) {
    Ranked<T> best;
    for (std::size_t first = part.first; first < part.end; first += block) {
      const T most = greatest(x, first, std::min(first + block, part.end));
      if (most > best.value) best = {most, first};
    }
    blocks[part.thread] = best;
  });
  auto [most, index] = std::ranges::min(blocks, is_better);
  while (x[index] != most) ++index;
  return index;
}

/// A heap for each thread. A block whose maximum is no better is passed over in vectors.
template <class T>
std::vector<std::uint64_t> top(const Aligned<T>& x) {
  std::vector<Ranked<T>> all(team_size() * CallConstants::top);
  in_parts(x.size(), [&](Part part) {
    std::array<Ranked<T>, CallConstants::top> heap;
    for (std::size_t first = part.first; first < part.end; first += block) {
      const std::size_t end = std::min(first + block, part.end);
      if (greatest(x, first, end) <= heap[0].value) continue;
      for (std::size_t i = first; i < end; ++i) {
        if (x[i] <= heap[0].value) continue;
        std::ranges::pop_heap(heap, is_better);
        heap.back() = {x[i], i};
        std::ranges::push_heap(heap, is_better);
      }
    }
    std::ranges::copy(heap, &all[part.thread * CallConstants::top]);
  });
  std::ranges::partial_sort(all, all.begin() + CallConstants::top, is_better);
  std::vector<std::uint64_t> positions(CallConstants::top);
  for (std::size_t k = 0; k < CallConstants::top; ++k) positions[k] = all[k].index;
  return positions;
}

/// As Floyd and Rivest do: a sample brackets the median, and only what lies between is searched.
template <class T>
double median(const Aligned<T>& x) {
  const std::size_t size = x.size();
  // This size balances the search of the sample with that of the bracket.
  const auto count = static_cast<std::size_t>(std::pow(static_cast<double>(size), 2.0 / 3));
  // Three deviations of the median's rank in the sample.
  const auto margin = static_cast<std::size_t>(1.5 * std::sqrt(static_cast<double>(count)));
  std::vector<T> sample(count);
  for (std::size_t i = 0; i < count; ++i) sample[i] = x[i * (size / count)];
  const T low = element_of_rank(sample, count / 2 - margin);
  const T high = element_of_rank(sample, count / 2 + margin);
  std::vector<T> between;
  std::size_t below = bracket(x, low, high, between);
  if (below > (size - 1) / 2 || below + between.size() <= size / 2) {
    between.assign(x.begin(), x.end());
    below = 0;
  }
  const std::size_t rank = size / 2 - below;
  const double upper = element_of_rank(between, rank);
  if (size % 2 == 1) return upper;
  return (upper + *std::max_element(between.data(), between.data() + rank)) / 2;
}

template std::size_t argmax(const Aligned<float>&);
template std::size_t argmax(const Aligned<double>&);
template std::vector<std::uint64_t> top(const Aligned<float>&);
template std::vector<std::uint64_t> top(const Aligned<double>&);
template double median(const Aligned<float>&);
template double median(const Aligned<double>&);

}  // namespace speed::peer
