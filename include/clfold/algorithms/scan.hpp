// Running results: the prefixes of a source, or of each of its rows or segments.
#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/fold_passes.hpp"
#include "clfold/algorithms/offsets.hpp"
#include "clfold/algorithms/writer.hpp"
#include "clfold/jobs/scan/job.hpp"
#include "clfold/op/arithmetic.hpp"

namespace clfold {
namespace detail {

/// Whether an operation's states are its results, so that a device can store them.
template <class Op, class T>
inline constexpr bool needs_no_finish =
    requires(const Op& op, decltype(numbers_of(StateOf<Op, T>{})) state) {
      requires !requires { op.finish(state); };
      requires !requires { op.finish(state, std::uint64_t{}); };
      requires !requires { op.finish(state, std::uint64_t{}, std::type_identity<T>{}); };
    };
template <class... Ops, class T>
inline constexpr bool needs_no_finish<op::All<Ops...>, T> = (needs_no_finish<Ops, T> && ...);

/// A new buffer for each leaf of a state.
template <class State>
auto buffers_for(const Device& device, std::uint64_t count) {
  return map_leaves(
      [&]<class F>(const Value<F>& /*leaf*/) {
        return BufferAccess::uninitialised<F>(device, count);
      },
      State{});
}

/// Lets all devices write the elements' states to `out`, and leaves to the job a scan in place.
template <class Buffers>
void share_map(Call& call, ScanJob& job, const Buffers& out) {
  if (job.count == 0 || job.lines != nullptr) return;  // Lines need the scan's own kernels.
  TransformJob mapping(job.type, job.count, job.launch, call.device());
  std::swap(mapping.map, job.map);
  mapping.destinations = job.outputs;
  call.run(mapping);
  call.close_report();
  job.map.accumulates_double = mapping.map.accumulates_double;
  const Recorder recorder(&job.map);
  (void)Position::traced();
  for_each_leaf(
      []<class F>(const Buffer<F>& field) { output(load<F>(BufferAccess::array(field))); }, out);
  job.in_place = true;
}

/// A line up to this long is scanned by one work-item or team, beside others.
inline constexpr std::uint64_t always_short_line = 1U << 17U;

/// Runs a scan's job: on the whole source, or once on the short lines and once on each long one.
inline void run_scan(Call& call, ScanJob& job) {
  call.keep_to_first_device();
  const Device& device = call.device();
  const auto run = [&] {
    if (!call.run(job).empty()) refuse_sum(job.type, {"a running sum"});
  };
  const Partition* lines = job.lines;
  if (lines == nullptr || job.count == 0) {
    run();
    return;
  }
  Call::will_wait();
  const std::uint64_t share = device.is_cpu() ? job.count / (4 * device.info().compute_units) : 0;
  const auto longest =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(share, always_short_line, 1U << 24U));
  job.longest = longest;
  if (lines->shortest <= longest) run();
  job.longest = 0;
  for (std::uint64_t line = 0; lines->longest > longest && line < lines->lines; ++line) {
    job.origin = lines->start(line);
    job.count = lines->length(line);
    if (job.count > longest) run();
  }
}

}  // namespace detail

/// Gives for each element the result of `Op` on all elements up to it, in the canonical order of a
/// scan. `Op` need not commute. Calls are thread-safe.
///
/// A map may follow the source, and then a buffer to write into, which may be the source itself.
/// A state of several values has an array or tuple of buffers.
template <Scalar T, int N = auto_width, Operation<T> Op = op::Sum>
  requires Width<N>
class Scan : public detail::Writer {
 public:
  using Writer::Writer;

  /// With an operation that has state of its own.
  template <class... Where>
    requires std::constructible_from<detail::Writer, const Where&...>
  explicit Scan(Op op, const Where&... where) : Writer(where...), op_(std::move(op)) {}
  Scan() = default;

  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  auto operator()(const S& source, More... more) const {
    return scan(false, source, nullptr, more...);
  }

  /// The same results one place later. The first is that of no elements.
  template <Source S, class... More>
    requires detail::MapAndOutput<More...>
  auto exclusive(const S& source, More... more) const {
    return scan(true, source, nullptr, more...);
  }

  /// Starts again at each row of a matrix that is stored row by row.
  template <Source S, detail::Count I, class... More>
    requires detail::MapAndOutput<More...>
  auto rows(const S& source, I columns, More... more) const {
    const detail::Partition lines = detail::matrix_of(source, columns);
    return scan(false, source, &lines, more...);
  }

  template <Source S, detail::Count I, class... More>
    requires detail::MapAndOutput<More...>
  auto exclusive_rows(const S& source, I columns, More... more) const {
    const detail::Partition lines = detail::matrix_of(source, columns);
    return scan(true, source, &lines, more...);
  }

  /// Starts again at each offset. They run from 0 to the source's size.
  template <Source S, detail::Offsets R, class... More>
    requires detail::MapAndOutput<More...>
  auto segments(const S& source, const R& offsets, More... more) const {
    const detail::Partition lines = segments_of(source, offsets);
    return scan(false, source, &lines, more...);
  }

  template <Source S, detail::Offsets R, class... More>
    requires detail::MapAndOutput<More...>
  auto exclusive_segments(const S& source, const R& offsets, More... more) const {
    const detail::Partition lines = segments_of(source, offsets);
    return scan(true, source, &lines, more...);
  }

 private:
  /// Whether the kernel's states are the results. Wrapped prefixes do not show that a product has
  /// overflowed, so the host finishes a signed `Dot`.
  static constexpr bool stores_states =
      detail::needs_no_finish<Op, T> && !(std::signed_integral<T> && std::same_as<Op, op::Dot>);

  template <class S, class R>
  detail::Partition segments_of(const S& source, const R& offsets) const {
    using namespace detail;
    const std::uint64_t size = as_source(source).size();
    Partition lines = partition_by(offsets, size, false, !stores_states);
    if (lines.on_host == nullptr && lines.longest > always_short_line)
      lines = partition_by(offsets, size, false, true);
    if constexpr (is_buffer<R>) require_same_context(offsets.device(), device(), "a buffer");
    const std::uint64_t first = lines.start(0);
    const std::uint64_t last = lines.start(lines.lines);
    if (first != 0 || last != size) {
      fail<InvalidArgument>({"the offsets of a scan must run from 0 to the source's size of ", size,
                             ", not from ", first, " to ", last});
    }
    return lines;
  }

  /// `lines` is null, or points to a `Partition`.
  template <class S, class Lines, class... More>
  auto scan(bool is_exclusive, const S& source, Lines lines, More&... more) const {
    using namespace detail;
    if (is_exclusive && !HasEmpty<Op, T>) {
      fail<InvalidArgument>(
          {"an exclusive scan starts from the result for no elements, and this "
           "operation has none"});
    }
    const auto run = [&]<class M, class Out>(M& map, const Out& out) {
      return run_call(*this, N, [&](Call& call) {
        if constexpr (stores_states && !is_complex_value<OutputsOf<T, S, M>>) {
          auto job = job_for(call, op_, source, map, lines);
          job.lines = lines;
          if (is_exclusive) job.opening = record_of(job);
          return states(call, job, out);
        } else {
          return as_output(finished(call, is_exclusive, source, map, lines), out);
        }
      });
    };
    return with_map_and_output(run, more...);
  }

  template <class AnyOp, class S, class M, class Lines>
  static auto job_for(const detail::Call& call, const AnyOp& op, const S& source, M& map,
                      Lines lines) {
    using namespace detail;
    if constexpr (std::is_null_pointer_v<Lines>) {
      return make_fold<T, ScanJob>(op, call.launch(), source, map);
    } else {
      const InLines<decltype(as_source(source)), false> elements(as_source(source), *lines);
      return make_fold<T, ScanJob>(op, call.launch(), elements, map);
    }
  }

  template <class Job>
  static std::string record_of(const Job& job) {
    const detail::Record record(job.map, 1);
    std::string bytes(record.bytes, '\0');
    const std::size_t* offset = record.offsets.data();
    const typename Job::State state;
    const auto empty = job.empty();
    detail::for_each_leaf(
        [&]<class F>(const Value<F>& /*field*/, F number) {
          std::memcpy(&bytes[*offset++], &number, sizeof number);
        },
        state, empty);
    return bytes;
  }

  /// The buffers of the states' fields.
  template <class Job, class Out>
  auto states(detail::Call& call, Job& job, const Out& given) const {
    using namespace detail;
    using Buffers = decltype(buffers_for<typename Job::State>(device(), 0));
    static_assert(std::is_same_v<Out, NoOutput> || std::is_same_v<Out, Buffers>,
                  "clfold: a scan writes into buffers of the type that it would return");
    if (job.map.outputs.size() > 24) {
      fail<InvalidArgument>(
          {"a scan's state can have 24 values, but this one has ", job.map.outputs.size()});
    }
    Buffers out =
        given_or(given, [&] { return buffers_for<typename Job::State>(device(), job.count); });
    for_each_leaf(
        [&](const auto& buffer) {
          require_size(buffer, job.count);
          add_destination(job.outputs, buffer, device());
          job.in_place |= is_written_in_place(buffer, job.map);
        },
        out);
    if constexpr (std::signed_integral<T>) {
      job.signed_sums =
          job.fields_where([]<class Part>(const Part& /*part*/, std::size_t /*field*/) {
            return SumsSigned<Part, T>;
          });
    }
    if (job.in_place) prepare_to_overwrite(call, job);
    for_each_leaf([&](const auto& buffer) { begin_writing(buffer, job.map); }, out);
    if (call.is_shared()) share_map(call, job, out);
    run_scan(call, job);
    return out;
  }

  /// Results that the host makes of the states.
  template <class S, class M, class Lines>
  auto finished(detail::Call& call, bool is_exclusive, const S& source, M& map, Lines lines) const {
    using namespace detail;
    Call::will_wait();
    auto&& once = for_passes<Op>(map);
    return in_passes(with_checked_sums<T>(op_), [&](const auto& op) {
      auto job = job_for(call, op, source, once, lines);
      job.lines = lines;
      const std::uint64_t count = job.count;
      const auto fields = map_leaves([](const auto& buffer) { return buffer.to_vector(); },
                                     states(call, job, NoOutput{}));
      const Partition whole{.lines = 1, .longest = count};
      const Partition& parts = job.lines != nullptr ? *job.lines : whole;
      const Recorder suspended(nullptr);
      std::vector<typename decltype(job)::Result> results;
      results.reserve(count);
      for (std::uint64_t line = 0; line < parts.lines; ++line) {
        const std::uint64_t first = parts.start(line);
        const std::uint64_t length = parts.length(line);
        if (is_exclusive && length != 0) results.push_back(job.empty());
        for (std::uint64_t i = 0; i + (is_exclusive ? 1 : 0) < length; ++i) {
          typename decltype(job)::State state;
          for_each_leaf([&](auto& field, const auto& all) { field = Access::host(all[first + i]); },
                        state, fields);
          results.push_back(job.result(state, i + 1));
        }
      }
      return results;
    });
  }

  /// A buffer, if one can hold such results.
  template <class Result, class Out>
  auto as_output(std::vector<Result>&& results, Out out) const {
    if constexpr (!std::is_same_v<Out, detail::NoOutput>) {
      static_assert(std::is_same_v<Out, Buffer<Result>>,
                    "clfold: a scan writes into buffers of the type that it would return");
      out.write(results);
      return out;
    } else if constexpr (std::is_trivially_copyable_v<Result>) {
      return Buffer<Result>(device(), results);
    } else {
      return std::move(results);
    }
  }

  Op op_{};
};

}  // namespace clfold
