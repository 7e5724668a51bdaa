// Reduces data that comes in chunks.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/core/host.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// What an accumulator keeps of its chunks.
///
///   compute(call, chunk, map, is_last)   the change that a chunk makes; none follows the last
///   commit(change)                       makes all of it, or throws and makes none
///   result(call)                         for the chunks so far
///   batch_for(size)                      if `can_batch`: how many `Element`s are best added at
///                                        once, or 0 if a chunk of this size should not wait
template <class Total>
concept RunningTotal = std::copy_constructible<Total> && requires {
  typename Total::Element;
  typename Total::DefaultMap;
  { Total::can_batch } -> std::convertible_to<bool>;
};

/// Whether `S` is a host range whose elements a `T` holds as they are.
template <class T, class S>
concept HoldsExactly = ContiguousOf<S, T> || (std::same_as<T, double> && ContiguousOf<S, float>);

/// For a total that takes any number of elements equally well. Copying the shorter chunks takes
/// less time than a call, and a batch stays in the cache.
constexpr std::size_t usual_batch(std::size_t chunk) { return chunk < 8192 ? 65536 : 0; }

/// The same settings on one device, for work in `type` that users are not told of and cannot stop.
CLFOLD_FUNCTION Reducer unwatched(const Reducer& reducer, Type type);

/// What a reducer's `accumulator` returns. It takes chunks of any sizes, and gives the bits of one
/// call on all of them. A copy goes on by itself. While one thread adds, no other may use it.
template <RunningTotal Total>
class Accumulator {
 public:
  Accumulator(const Reducer& reducer, int width, Total total)
      : reducer_(reducer), width_(width), total_(std::move(total)) {
    if (!reducer.options().checkpoint.path().empty())
      fail<InvalidArgument>({"an accumulator takes no checkpoint"});
  }

  /// Has done with the chunk and the map when it returns. If it throws, it has added nothing.
  template <Source S, Map M = typename Total::DefaultMap>
  void add(const S& chunk, M map = {}) {
    if constexpr (can_batch && HoldsExactly<Element, S> && std::same_as<M, Identity>) {
      if (add_to_batch(std::span(data_of(chunk), count_of(chunk)))) return;
    }
    if constexpr (can_batch) add_batch(batch_.size());
    add_now(chunk, map);
  }

  /// The same as `add(zip(a, b))`, for an operation on pairs such as `Dot`.
  template <Source A, Source B>
  void add(const A& a, const B& b) {
    add(zip(a, b));
  }

  /// For the chunks so far. More may follow.
  [[nodiscard]] auto result() const {
    return run_call(unwatched(reducer_, type_of<Element>), width_, [&](Call& call) {
      if constexpr (can_batch) {
        if (!batch_.empty()) return with_batch(call).result(call);
      }
      return total_.result(call);
    });
  }

 private:
  using Element = typename Total::Element;
  using Span = std::span<const Element>;

  static constexpr bool can_batch = Total::can_batch;

  template <class S, class M>
  void add_now(const S& chunk, M& map) {
    total_.commit(run_call(reducer_, width_,
                           [&](Call& call) { return total_.compute(call, chunk, map, false); }));
  }

  /// Returns false if the chunk should have a call of its own.
  template <class E>
  bool add_to_batch(std::span<E> chunk) {
    // The caller's settings could flush denormals as they are widened.
    if (sizeof(E) != sizeof(Element) && !has_default_arithmetic()) return false;
    const Options& options = reducer_.options();
    const std::size_t full = total_.batch_for(chunk.size());
    if (full == 0 || options.progress || options.stop || options.report != nullptr) return false;
    batch_.insert(batch_.end(), chunk.begin(), chunk.end());
    try {
      if (batch_.size() >= full) add_batch(full);
    } catch (...) {
      batch_.resize(batch_.size() - chunk.size());
      throw;
    }
    return true;
  }

  void add_batch(std::size_t count) {
    if (count == 0) return;
    Identity same;
    add_now(Span(batch_.data(), count), same);
    batch_.erase(batch_.begin(), batch_.begin() + static_cast<std::ptrdiff_t>(count));
  }

  Total with_batch(Call& call) const {
    Total all = total_;
    Identity same;
    all.commit(all.compute(call, Span(batch_), same, true));
    return all;
  }

  Reducer reducer_;
  int width_;
  Total total_;
  std::vector<Element> batch_;  // Short chunks without a map, which follow those of the total.
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/accumulator_inl.hpp"
#endif
