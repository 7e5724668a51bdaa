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
#include "clfold/algorithms/signed_sums.hpp"
#include "clfold/jobs/fold/job.hpp"
#include "clfold/jobs/lines/results.hpp"
#include "clfold/jobs/sweep/map.hpp"
#include "clfold/op/arithmetic.hpp"
#include "clfold/op/combined.hpp"
#include "clfold/op/compensated.hpp"
#include "clfold/op/complex.hpp"
#include "clfold/op/extremes.hpp"
#include "clfold/op/plain_signed_sum.hpp"
#include "clfold/op/rescaled.hpp"
#include "clfold/schedule/target.hpp"

namespace clfold {
namespace detail {

struct ResultWriter;

template <class Way>
struct InWay {
  template <class T, class Op>
  using Fold = LinesFold<Way, T, Op>;
};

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
  explicit Reduce(Op op, Target target = {}, Options options = {})
      : Reducer(std::move(target), std::move(options)), op_(std::move(op)) {}
  Reduce() = default;

  /// A map that returns several values gives an array of results.
  template <Source S, Map M = detail::Identity>
  auto operator()(const S& source, M map = {}) const try {
    if constexpr (detail::FoldsPlainly<T, Op, S, M>) {
      const std::size_t count = detail::count_of(source);
      using E = detail::ElementOf<S>;
      constexpr bool is_checked = detail::SumsSigned<Op, T>;
      if ((!is_checked || count <= detail::plain_signed_sum_limit) &&
          needs_no_job(count * sizeof(E), std::same_as<T, double> || std::same_as<E, double>)) {
        if (!options().report.adds && options().report.to != nullptr) *options().report.to = {};
        if (options().report.to != nullptr)
          detail::note_host_work(*options().report.to, device(), count, 0);
        if constexpr (is_checked) {
          return detail::PlainSignedSum<T, E>::of(detail::data_of(source), count);
        } else {
          return detail::PlainFold<Op, T, E>::of(detail::data_of(source), count);
        }
      }
    }
    auto&& once = detail::for_passes<Op>(map);
    return detail::in_passes(
        checked_op(), options(),
        [&](const auto& op, const Options& settings, std::uint64_t& elements) {
          const auto job = detail::make_fold<T>(op, N, settings.launch, source, once);
          elements = job.count;
          return detail::results_of(
              map, detail::execute(target(), settings, job), [&](const detail::Partial& row) {
                return job.count == 0 ? job.empty() : job.result(row, job.count);
              });
        });
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff) const try {
    return (*this)(source, detail::SweepMap(count, std::move(path), std::move(payoff)));
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The result with its derivative by each of the `parameters`, which the map takes last.
  template <Source S, detail::ParameterRange Range, Map M>
    requires(Real<T> && (std::same_as<Op, op::Sum> || std::same_as<Op, op::CompensatedSum>))
  Differentiated<T> gradient(const S& source, const Range& parameters, M map) const try {
    return detail::Gradients<T, N>::of_fold(*this, source, parameters, map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// For an operation on pairs, such as `Dot`.
  template <Source A, Source B>
    requires(detail::inputs_of<Op>() == 2)
  auto operator()(const A& a, const B& b) const try {
    return (*this)(zip(a, b));
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// Takes the source as a matrix stored row by row, and gives a vector with each row's result,
  /// which has the bits of reducing that row alone.
  template <Source S, detail::Count I, Map M = detail::Identity>
  auto rows(const S& source, I columns, M map = {}) const try {
    return each_line<Along>(source, detail::matrix_of(source, columns), map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The same for each column.
  template <Source S, detail::Count I, Map M = detail::Identity>
  auto columns(const S& source, I columns, M map = {}) const try {
    return each_line<Across>(source, detail::matrix_of(source, columns).transposed(), map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The same for the elements from each offset to before the next.
  template <Source S, detail::Offsets R, Map M = detail::Identity>
  auto segments(const S& source, const R& offsets, M map = {}) const try {
    return each_line<Along>(source, segments_of(source, offsets, true), map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// These three write the same results to a buffer that has one element for each.
  template <class Result, Source S, detail::Count I, Map M = detail::Identity>
  void rows_into(const Buffer<Result>& out, const S& source, I columns, M map = {}) const try {
    each_line_into<Along>(out, source, detail::matrix_of(source, columns), map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  template <class Result, Source S, detail::Count I, Map M = detail::Identity>
  void columns_into(const Buffer<Result>& out, const S& source, I columns, M map = {}) const try {
    each_line_into<Across>(out, source, detail::matrix_of(source, columns).transposed(), map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  template <class Result, Source S, detail::Offsets R, Map M = detail::Identity>
  void segments_into(const Buffer<Result>& out, const S& source, const R& offsets, M map = {}) const
      try {
    each_line_into<Along>(out, source, segments_of(source, offsets, !writes_directly(source)), map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The map gives `{key, value}`. Each key's result has the bits of reducing its elements alone,
  /// in their order.
  template <Source S, Map M = detail::Identity>
  auto by_key(const S& source, M map = {}) const try {
    return detail::reduce_by_key<T, N, Op>(
        *this, detail::as_source(source), map,
        [&](const auto& values, const auto& offsets, const Options& settings,
            const Buffer<T>& out) {
          const Reduce alone(op_, device(), settings);
          using Results = decltype(alone.segments(values, offsets));
          if constexpr (detail::FinishesOnDevice<Op, T> && std::same_as<Results, std::vector<T>>) {
            alone.segments_into(out, values, offsets);
            return out.to_vector();
          } else {
            return alone.segments(values, offsets);
          }
        });
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M map = {}) const {
    return detail::make_fold<T>(checked_op(), N, options().launch, source, map).text(device());
  }

 private:
  friend struct detail::ResultWriter;

  using Along = detail::Along;
  using Across = detail::Across;

  /// Whether the states of lines are made of `T`s alone, and give the results on their device.
  static constexpr bool finishes_lines =
      detail::FinishesOnDevice<Op, T> && (!detail::SumsSigned<Op, T> || sizeof(T) >= 4);

  [[nodiscard]] auto checked_op() const { return detail::with_checked_sums<T>(op_); }

  /// Whether a loop on the host should read these bytes at once, with nothing traced.
  [[nodiscard]] bool needs_no_job(std::uint64_t bytes, bool uses_double) const {
    const Place place = detail::place_of(options());
    const bool only_reports = options().progress.supervise == nullptr &&
                              options().stop.supervise == nullptr &&
                              options().checkpoint.path().empty();
    if (bytes == 0 || place == Place::device || !only_reports ||
        detail::TargetAccess::executor(target()) != nullptr ||
        !detail::may_stand_in(device(), uses_double))
      return false;
    return place == Place::host || detail::is_for_host(device(), detail::plain_effort(bytes));
  }

  template <class S, class R>
  static detail::Partition segments_of(const S& source, const R& offsets, bool needs_lengths) {
    return detail::partition_by(offsets, detail::as_source(source).size(), !detail::HasEmpty<Op, T>,
                                needs_lengths);
  }

  /// Whether kernels can put the results of lines into a buffer, without the host.
  template <class S>
  [[nodiscard]] bool writes_directly(const S& source) const {
    return finishes_lines && !detail::has_ranks(target()) && detail::as_source(source).size() != 0;
  }

  template <class Way, class S, class M>
  auto each_line(const S& source, const detail::Partition& lines, M& map) const {
    auto&& once = detail::for_passes<Op>(map);
    return detail::in_passes(checked_op(), options(),
                             [&](const auto& op, const Options& settings, std::uint64_t& elements) {
                               auto job = detail::make_fold<T, detail::InWay<Way>::template Fold>(
                                   op, N, settings.launch, source, once, &lines);
                               elements = job.count * job.weight;
                               detail::LinesToVector output(job, lines);
                               output.takes_early = !detail::has_ranks(target());
                               job.send_to(output);
                               Way::finish(job.work(), detail::execute(target(), settings, job));
                               if (job.count == 0) output.take_empty_lines();
                               return output.results();
                             });
  }

  template <class Way, class Result, class S, class M>
  void each_line_into(Buffer<Result> out, const S& source, const detail::Partition& lines,
                      M& map) const {
    using Results = decltype(each_line<Way>(source, lines, map));
    static_assert(std::is_same_v<Result, typename Results::value_type>,
                  "clfold: the buffer's elements must have the type of the operation's result");
    if (out.size() != lines.lines) {
      detail::fail<InvalidArgument>(
          {"cannot write ", lines.lines, " results to a buffer of ", out.size()});
    }
    if constexpr (finishes_lines) {
      if (writes_directly(source)) {
        auto job = detail::make_fold<T, detail::InWay<Way>::template Fold>(
            checked_op(), N, options().launch, source, map, &lines);
        detail::require_apart(out, job.map);
        if constexpr (detail::SumsSigned<Op, T>) {
          return write_signed_sums<Way>(out, job);
        } else {
          return write_states<Way>(out, job);
        }
      }
    }
    out.write(each_line<Way>(source, lines, map));
  }

  template <class Way, class State, class Job>
  void write_states(const Buffer<State>& out, Job& job) const {
    T empty{};
    if constexpr (detail::HasEmpty<Op, T>) empty = op_.template empty<T>();
    detail::LinesToBuffer output(out, empty);
    job.send_to(output);
    Way::finish(job.work(), detail::execute(target(), options(), job));
  }

  template <class Way, class Result, class Job>
  void write_signed_sums(const Buffer<Result>& out, Job& job) const {
    constexpr std::size_t inputs = detail::inputs_of<Op>();
    constexpr std::size_t sums = sizeof(Result) / sizeof(T);  // NOLINT(*-sizeof-expression)
    constexpr std::size_t words = sums * (inputs + 1);
    const auto states =
        detail::BufferAccess::uninitialised<std::array<T, words>>(out.device(), out.size());
    write_states<Way>(states, job);
    if (out.empty()) return;
    detail::finish_signed_sums<inputs>(
        Buffer<T>::adopt(out.device(), detail::memory_of(states)).slice(0, out.size() * words),
        {detail::memory_of(out), out.offset() * sums}, options().launch);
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
