// Stable sorts.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/algorithms/sorting.hpp"
#include "clfold/algorithms/transform.hpp"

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
  Buffer<Result> sort(bool descending, const S& source, std::uint64_t rows, More&... more) const {
    refuse_pairs<S>();
    const auto run = [&]<class M, class Out>(M& map, const Out& given) {
      static_assert(std::is_same_v<OutputsOf<T, S, M>, Value<T>>,
                    "clfold: a sort's map returns one value");
      static_assert(std::is_same_v<Out, NoOutput> || std::is_same_v<Out, Buffer<Result>>,
                    "clfold: a sort writes into a buffer of the type that it would return");
      return run_call(*this, N, [&](Call& call) {
        refuse_checkpoint(options(), "a sort");
        TransformJob job(type_of<T>, as_source(source).size(), call.launch(), device());
        record_map<T>(job.map, as_source(source), map,
                      [](const Value<T>& x, const Position& /*position*/) { return x; });
        Buffer<Result> out = given_or(
            given, [&] { return BufferAccess::uninitialised<Result>(device(), job.count); });
        require_size(out, job.count);
        std::vector<Destination> result;
        add_destination(result, out, device());
        if (Positions) require_disjoint(out, job.map);
        job.in_place = is_written_in_place(out, job.map);
        begin_writing(out, job.map);
        sort_into(call, job, result[0], rows, Positions, descending);
        return out;
      });
    };
    return with_map_and_output(run, more...);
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
    return this->template sort<T, false>(false, source, 1, more...);
  }

  /// The greatest first. NaN is still last.
  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<T> descending(const S& source, More... more) const {
    return this->template sort<T, false>(true, source, 1, more...);
  }

  /// Takes the source as a matrix stored row by row, and sorts each row by itself.
  template <Source S, detail::Count I, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<T> rows(const S& source, I columns, More... more) const {
    const std::uint64_t lines = detail::matrix_of(source, columns).lines;
    return this->template sort<T, false>(false, source, lines, more...);
  }

  template <Source S, detail::Count I, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<T> descending_rows(const S& source, I columns, More... more) const {
    const std::uint64_t lines = detail::matrix_of(source, columns).lines;
    return this->template sort<T, false>(true, source, lines, more...);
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
    return this->template sort<std::uint64_t, true>(false, source, 1, more...);
  }

  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<std::uint64_t> descending(const S& source, More... more) const {
    return this->template sort<std::uint64_t, true>(true, source, 1, more...);
  }

  /// The same for each row of a matrix. Positions count from the start of their row.
  template <Source S, detail::Count I, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<std::uint64_t> rows(const S& source, I columns, More... more) const {
    const std::uint64_t lines = detail::matrix_of(source, columns).lines;
    return this->template sort<std::uint64_t, true>(false, source, lines, more...);
  }

  template <Source S, detail::Count I, class... More>
    requires detail::MapAndOutput<More...>
  Buffer<std::uint64_t> descending_rows(const S& source, I columns, More... more) const {
    const std::uint64_t lines = detail::matrix_of(source, columns).lines;
    return this->template sort<std::uint64_t, true>(true, source, lines, more...);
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
