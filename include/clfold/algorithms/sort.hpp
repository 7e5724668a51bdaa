// Stable sorts.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/algorithms/transform.hpp"
#include "clfold/algorithms/writer.hpp"
#include "clfold/jobs/sort/job.hpp"

namespace clfold {
namespace detail {

/// Sorts the values of a map that has one output.
template <class T, int N>
class Sorter : public Writer {
 public:
  using Writer::Writer;

 protected:
  /// Gives a buffer of the keys for a `Result` of `T`, and otherwise one of their positions.
  template <class Result, bool Positions, class S, class... More>
  Buffer<Result> sort(bool descending, const S& source, More&... more) const {
    refuse_pairs<S>();
    return with_map_and_output(
        [&]<class M, class Out>(M& map, const Out& given) {
          static_assert(std::is_same_v<OutputsOf<T, S, M>, Value<T>>,
                        "clfold: a sort's map returns one value");
          static_assert(std::is_same_v<Out, NoOutput> || std::is_same_v<Out, Buffer<Result>>,
                        "clfold: a sort writes into a buffer of the type that it would return");
          TransformJob job(type_of<T>, as_source(source).size(), with_width(options().launch, N),
                           device());
          record_map<T>(job.map, as_source(source), map,
                        [](const Value<T>& x, const Position& /*position*/) { return x; });
          Buffer<Result> out = [&] {
            if constexpr (is_buffer<Out>)
              return given;
            else
              return BufferAccess::uninitialised<Result>(device(), job.count);
          }();
          run_call(*this, N, [&](Call& call) { run<Positions>(call, job, descending, out); });
          return out;
        },
        more...);
  }

 private:
  template <bool Positions, class Result>
  void run(Call& call, TransformJob& job, bool descending, const Buffer<Result>& out) const {
    refuse_checkpoint(options(), "a sort");
    require_size(out, job.count);
    std::vector<Destination> result;
    add_destination(result, out, device());
    if (Positions) require_apart(out, job.map);
    job.in_place = is_written_in_place(out, job.map);
    if (job.count == 0) return;
    Workspace space(device());
    SortWork work{.key = type_of<T>,
                  .value_bytes = Positions ? 8U : 0U,
                  .count = job.count,
                  .descending = descending,
                  .launch = options().launch};
    (Positions ? work.out.values : work.out.keys) = result[0];
    if (call.is_plain()) work.in.keys = buffer_behind(job.map, 0, device());
    if (work.in.keys.memory == nullptr) {
      work.in.keys = Positions ? Destination{space.take(job.count * sizeof(T))} : result[0];
      job.destinations.push_back(work.in.keys);
      if (job.in_place) prepare_to_overwrite(call, job);
      call.run(job);
      watch_passes(work, call);
    }
    radix_sort(work, device(), space);
  }
};

}  // namespace detail

/// Sorts a mapped source, converted to `T`. -0 comes before +0, and NaN last. Calls are
/// thread-safe.
///
/// A map may follow the source, and then a buffer to write into, which may be the source itself.
template <Scalar T, int N = auto_width>
  requires Width<N>
class Sort : public detail::Sorter<T, N> {
 public:
  using detail::Sorter<T, N>::Sorter;

  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<T> operator()(const S& source, More... more) const {
    return this->template sort<T, false>(false, source, more...);
  }

  /// The greatest first. NaN is still last.
  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<T> descending(const S& source, More... more) const {
    return this->template sort<T, false>(true, source, more...);
  }
};

/// The positions in the source, in the order that `Sort` gives their values. Equal values keep
/// their order.
template <Scalar T, int N = auto_width>
  requires Width<N>
class ArgSort : public detail::Sorter<T, N> {
 public:
  using detail::Sorter<T, N>::Sorter;

  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<std::uint64_t> operator()(const S& source, More... more) const {
    return this->template sort<std::uint64_t, true>(false, source, more...);
  }

  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<std::uint64_t> descending(const S& source, More... more) const {
    return this->template sort<std::uint64_t, true>(true, source, more...);
  }
};

/// Element `i` of the result is `values[order[i]]`.
template <Scalar T>
Buffer<T> reordered(const Buffer<T>& values, const Buffer<std::uint64_t>& order) {
  using Position = std::conditional_t<sizeof(T) != 0, std::uint64_t, T>;
  if (order.empty()) return Buffer<T>(values.device(), 0);
  if (const Position last = Max<Position>{order.device()}(order); last >= values.size()) {
    detail::fail<InvalidArgument>(
        {"the order has the position ", last, ", but there are only ", values.size(), " values"});
  }
  return Transform<T>{values.device()}(order, [&](auto at) { return values[at]; });
}

}  // namespace clfold
