// Maps and reduces in one pass.
#pragma once

#include "clfold/core/hide_macros.hpp"

#include <array>
#include <type_traits>
#include <utility>

#include "clfold/algorithms/by_key.hpp"
#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/fold_passes.hpp"
#include "clfold/algorithms/offsets.hpp"
#include "clfold/algorithms/over.hpp"
#include "clfold/algorithms/running/fold.hpp"
#include "clfold/algorithms/signed_sums.hpp"
#include "clfold/jobs/fold/fold.hpp"
#include "clfold/jobs/lines/results.hpp"
#include "clfold/jobs/sweep/map.hpp"
#include "clfold/op/arithmetic.hpp"
#include "clfold/op/combined.hpp"
#include "clfold/op/compensated.hpp"
#include "clfold/op/complex.hpp"
#include "clfold/op/extremes.hpp"
#include "clfold/op/plain_signed_sum.hpp"
#include "clfold/op/rescaled.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold {
namespace detail {

struct ResultWriter;

/// An operation whose state is one `T`, and is its result. A device can then finish it.
template <class Op, class T>
concept FinishesOnDevice = std::same_as<StateOf<Op, T>, Value<T>> &&
                           !requires(const Op& op, T state) { op.finish(state); } &&
                           !requires(const Op& op, T state) { op.finish(state, std::uint64_t{}); };

/// A host range that C++ converts as a map would, and a plain operation.
template <class T, class Op, class S, class M>
concept FoldsPlainly = PlainOperation<Op> && std::same_as<M, Identity> && Contiguous<S> &&
                       Scalar<ElementOf<S>> && (Real<T> || !Real<ElementOf<S>>);

}  // namespace detail

/// Reduces a mapped source by `Op`, accumulating in `T` with vectors of `N` lanes. The result has
/// the same bits at every width and on every device. Calls are thread-safe.
template <Scalar T, int N = auto_width, Operation<T> Op = op::Sum>
  requires Width<N>
class Reduce : public detail::Reducer {
 public:
  using Reducer::Reducer;

  /// With an operation that has state of its own.
  explicit Reduce(Op op, Target target = {}) : Reducer(std::move(target)), op_(std::move(op)) {}
  explicit Reduce(Op op, Target target, Options options)
      : Reducer(std::move(target), std::move(options)), op_(std::move(op)) {}
  Reduce() = default;

  /// A map that returns several values gives an array of results.
  template <Source S, Map M = detail::Identity>
  auto operator()(const S& source, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) { return fold(call, source, map); });
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::SweepMap map(count, std::move(path), std::move(payoff));
      return fold(call, source, map);
    });
  }

  /// Inside a map, the result for `term(0)` to `term(count - 1)`, as values. It has the bits of a
  /// call on `indices(count)`. The count may be traced, and a term may draw.
  template <detail::Numeric I, std::invocable<Value<std::int64_t>> Term>
  static auto over(const I& count, Term term, const Op& op = {}) {
    return detail::over<T>(op, count, term);
  }

  /// The result with its derivative by each of the `parameters`, which the map takes last.
  /// Several outputs give an array of such results.
  template <Source S, detail::ParameterRange Range, Map M>
    requires(Real<T> && (std::same_as<Op, op::Sum> || std::same_as<Op, op::CompensatedSum>))
  auto gradient(const S& source, const Range& parameters, M map) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::Gradients<T>::template of_sum<Op>(call, detail::as_source(source), parameters,
                                                       map);
    });
  }

  /// For an operation on pairs, such as `Dot`.
  template <Source A, Source B>
    requires(detail::inputs_of<Op>() == 2)
  auto operator()(const A& a, const B& b) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::Identity same;
      return fold(call, zip(a, b), same);
    });
  }

  /// Takes the source as a matrix stored row by row, and gives a vector with each row's result,
  /// which has the bits of reducing that row alone.
  template <Source S, detail::Count I, Map M = detail::Identity>
  auto rows(const S& source, I columns, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return each_line<detail::RowsJob>(call, source, detail::matrix_of(source, columns), map);
    });
  }

  /// The same for each column.
  template <Source S, detail::Count I, Map M = detail::Identity>
  auto columns(const S& source, I columns, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return each_line<detail::ColumnsJob>(call, source,
                                           detail::matrix_of(source, columns).transposed(), map);
    });
  }

  /// The same for the elements from each offset to before the next.
  template <Source S, detail::Offsets R, Map M = detail::Identity>
  auto segments(const S& source, const R& offsets, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return each_line<detail::RowsJob>(call, source, segments_of(source, offsets, true), map);
    });
  }

  /// These three write the same results to a buffer that has one element for each.
  template <class Result, Source S, detail::Count I, Map M = detail::Identity>
  void rows_into(const Buffer<Result>& out, const S& source, I columns, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      each_line_into<detail::RowsJob>(call, out, source, detail::matrix_of(source, columns), map);
    });
  }

  template <class Result, Source S, detail::Count I, Map M = detail::Identity>
  void columns_into(const Buffer<Result>& out, const S& source, I columns, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      each_line_into<detail::ColumnsJob>(call, out, source,
                                         detail::matrix_of(source, columns).transposed(), map);
    });
  }

  template <class Result, Source S, detail::Offsets R, Map M = detail::Identity>
  void segments_into(const Buffer<Result>& out, const S& source, const R& offsets,
                     M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      each_line_into<detail::RowsJob>(
          call, out, source, segments_of(source, offsets, !writes_directly(call, source)), map);
    });
  }

  /// The map gives `{key, value}`. Each key's result has the bits of reducing its elements alone,
  /// in their order.
  template <Source S, Map M = detail::Identity>
  auto by_key(const S& source, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      const auto segments = [&](const auto& values, const auto& offsets, const Buffer<T>& out) {
        using detail::RowsJob;
        detail::Identity same;
        using Results = decltype(each_line<RowsJob>(call, values, {}, same));
        if constexpr (detail::FinishesOnDevice<Op, T> && std::same_as<Results, std::vector<T>>) {
          each_line_into<RowsJob>(call, out, values,
                                  segments_of(values, offsets, !writes_directly(call, values)),
                                  same);
          return out.to_vector();
        } else {
          return each_line<RowsJob>(call, values, segments_of(values, offsets, true), same);
        }
      };
      return detail::reduce_by_key<T, Op>(call, detail::as_source(source), map, segments);
    });
  }

  /// An accumulator for data that comes in chunks. `K` is the number of a map's outputs.
  template <std::size_t K = detail::inputs_of<Op>()>
    requires(K != 0)
  [[nodiscard]] auto accumulator() const {
    using Outputs = std::conditional_t<K == 1, Value<T>, std::array<Value<T>, K>>;
    return detail::fold_accumulator<T, Outputs>(*this, N, checked_op());
  }

  /// The same for complex values.
  template <detail::ComplexNumber Z>
    requires std::same_as<typename Z::value_type, T>
  [[nodiscard]] auto accumulator() const {
    return detail::fold_accumulator<T, ComplexValue<T>>(*this, N, checked_op());
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M map = {}) const {
    return detail::make_fold<T>(checked_op(), detail::with_width(options().launch, N), source, map)
        .text(device());
  }

 private:
  friend struct detail::ResultWriter;

  /// Whether the states of lines are made of `T`s alone, and give the results on their device.
  static constexpr bool finishes_lines =
      detail::FinishesOnDevice<Op, T> && (!detail::SumsSigned<Op, T> || sizeof(T) >= 4);

  [[nodiscard]] auto checked_op() const { return detail::with_checked_sums<T>(op_); }

  template <class S, class M>
  auto fold(detail::Call& call, const S& source, M& map) const {
    using namespace detail;
    if constexpr (FoldsPlainly<T, Op, S, M>) {
      using E = ElementOf<S>;
      const std::size_t count = count_of(source);
      constexpr bool uses_double = std::same_as<T, double> || std::same_as<E, double>;
      if constexpr (SumsSigned<Op, T>) {
        if (count <= plain_signed_sum_limit && call.takes_plain_loop(count, sizeof(E), uses_double))
          return PlainSignedSum<T, E>::of(data_of(source), count);
      } else if (call.takes_plain_loop(count, sizeof(E), uses_double)) {
        return PlainFold<Op, T, E>::of(data_of(source), count);
      }
    }
    auto&& once = for_passes<Op>(map);
    return in_passes(checked_op(), [&](const auto& op) {
      const auto job = make_fold<T>(op, call.launch(), source, once);
      if constexpr (is_sweep<M>) require_memory_for_states(job);
      Partial rows = call.run(job);
      if (job.count != 0) job.states.join_lanes(rows, job.count);
      return results_of(map, rows,
                        [&](const Partial& row) { return job.joined_result(row, job.count); });
    });
  }

  template <class S, class R>
  static detail::Partition segments_of(const S& source, const R& offsets, bool needs_lengths) {
    return detail::partition_by(offsets, detail::as_source(source).size(), !detail::HasEmpty<Op, T>,
                                needs_lengths);
  }

  /// Whether kernels can put the results of lines into a buffer, without the host.
  template <class S>
  static bool writes_directly(const detail::Call& call, const S& source) {
    return finishes_lines && !call.has_ranks() && detail::as_source(source).size() != 0;
  }

  template <class Kind, class AnyOp, class S, class M>
  static auto lines_job(const detail::Call& call, const AnyOp& op, const S& source,
                        const detail::Partition& lines, M& map) {
    using namespace detail;
    const InLines<decltype(as_source(source)), Kind::crosses> elements(as_source(source), lines,
                                                                       !Kind::crosses);
    return make_fold<T, Kind>(op, call.launch(), elements, map);
  }

  template <class Kind, class S, class M>
  auto each_line(detail::Call& call, const S& source, const detail::Partition& lines,
                 M& map) const {
    auto&& once = detail::for_passes<Op>(map);
    return detail::in_passes(checked_op(), [&](const auto& op) {
      auto job = lines_job<Kind>(call, op, source, lines, once);
      detail::LinesToVector output(job, lines);
      output.takes_early = !call.has_ranks();
      job.divide(lines, output);
      job.finish(call.run(job));
      if (job.count == 0) output.take_empty_lines();
      return output.results();
    });
  }

  template <class Kind, class Result, class S, class M>
  void each_line_into(detail::Call& call, Buffer<Result> out, const S& source,
                      const detail::Partition& lines, M& map) const {
    using Results = decltype(each_line<Kind>(call, source, lines, map));
    static_assert(std::is_same_v<Result, typename Results::value_type>,
                  "clfold: the buffer's elements must have the type of the operation's result");
    if (out.size() != lines.lines) {
      detail::fail<InvalidArgument>(
          {"cannot write ", lines.lines, " results to a buffer of ", out.size()});
    }
    if constexpr (finishes_lines) {
      if (writes_directly(call, source)) {
        auto job = lines_job<Kind>(call, checked_op(), source, lines, map);
        detail::require_disjoint(out, job.map);
        detail::begin_writing(out, job.map);
        if constexpr (detail::SumsSigned<Op, T>) {
          return write_signed_sums(call, out, job, lines);
        } else {
          return write_states(call, out, job, lines);
        }
      }
    }
    out.write(each_line<Kind>(call, source, lines, map));
  }

  template <class State, class Job>
  void write_states(detail::Call& call, const Buffer<State>& out, Job& job,
                    const detail::Partition& lines) const {
    T empty{};
    if constexpr (detail::HasEmpty<Op, T>) empty = op_.template empty<T>();
    detail::LinesToBuffer output(out, empty);
    job.divide(lines, output);
    job.finish(call.run(job));
  }

  template <class Result, class Job>
  void write_signed_sums(detail::Call& call, const Buffer<Result>& out, Job& job,
                         const detail::Partition& lines) const {
    constexpr std::size_t inputs = detail::inputs_of<Op>();
    constexpr std::size_t sums = sizeof(Result) / sizeof(T);  // NOLINT(*-sizeof-expression)
    constexpr std::size_t words = sums * (inputs + 1);
    const auto states =
        detail::BufferAccess::uninitialised<std::array<T, words>>(out.device(), out.size());
    write_states(call, states, job, lines);
    if (out.empty()) return;
    detail::finish_signed_sums<inputs>(detail::BufferAccess::cast<T>(states),
                                       {detail::memory_of(out), out.offset() * sums},
                                       options().launch);
  }

  Op op_{};
};

template <Scalar T, int N = auto_width>
using Sum = Reduce<T, N, op::Sum>;
template <Scalar T, int N = auto_width>
using Product = Reduce<T, N, op::Product>;
template <Scalar T, int N = auto_width>
using Dot = Reduce<T, N, op::Dot>;
template <Scalar T, int N = auto_width>
using Min = Reduce<T, N, op::Min>;
template <Scalar T, int N = auto_width>
using Max = Reduce<T, N, op::Max>;
template <Scalar T, int N = auto_width>
using ArgMin = Reduce<T, N, op::ArgMin>;
template <Scalar T, int N = auto_width>
using ArgMax = Reduce<T, N, op::ArgMax>;
template <Real T, int N = auto_width>
using Moments = Reduce<T, N, op::Moments>;

}  // namespace clfold

#include "clfold/core/restore_macros.hpp"
