// Reductions as commands of a queue.
#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/algorithms/scan.hpp"
#include "clfold/algorithms/transform.hpp"
#include "clfold/algorithms/writer.hpp"
#include "clfold/inputs/sources.hpp"
#include "clfold/op/log_sum_exp.hpp"
#include "clfold/queue/queue.hpp"

namespace clfold {
namespace detail {

/// What `own` makes of an argument that is not a host range. Most borrow nothing.
template <class A>
A without_borrowing(A argument) {
  return argument;
}

template <class E>
ArraySource<E> without_borrowing(ArraySource<E> source) {
  const Array& array = source.array();
  if (array.host == nullptr || source.owns_elements()) return source;
  const E* first = static_cast<const E*>(array.host);
  return keep_source(std::vector<E>(first, first + array.size));
}

template <class... S>
Zip<S...> without_borrowing(const Zip<S...>& zipped) {
  return std::apply([](const auto&... source) { return Zip<S...>(without_borrowing(source)...); },
                    zipped.sources());
}

/// An argument of a reducer that stays valid whatever the caller does next. Only a vector is known
/// to own its elements; any other range may be a view.
template <class A>
auto own(A&& argument) {
  if constexpr (Contiguous<A> && Source<std::remove_cvref_t<A>>) {
    if constexpr (std::same_as<A, std::vector<ElementOf<A>>>) {
      return keep_source(std::forward<A>(argument));
    } else {
      return without_borrowing(as_source(argument));
    }
  } else {
    return without_borrowing(std::forward<A>(argument));
  }
}

/// A result as the elements of a `Buffer<T>`.
template <class T, std::same_as<T> Result>
std::array<T, 1> as_elements(const Result& result) {
  return {result};
}
template <class T, std::size_t Count>
std::array<T, Count> as_elements(const std::array<T, Count>& results) {
  return results;
}

/// The last state is the result. The host must see that a signed sum fits.
template <class Op, class T>
concept LeavesResult = FinishesOnDevice<Op, T> && !SumsSigned<Op, T>;

/// A kernel can make the one result of it.
template <class Op, class T, class S, class M>
concept HasTracedFinish =
    (std::same_as<Op, op::LogSumExp> || std::same_as<Op, op::CompensatedSum>) &&
    std::same_as<OutputsOf<T, S, M>, Value<T>>;

/// Whether a call is one pass that leaves its result in buffers.
template <class Reducer>
inline constexpr bool only_writes = false;
template <class T, int N>
inline constexpr bool only_writes<Transform<T, N>> = true;
template <class T, int N, class Op>
inline constexpr bool only_writes<Scan<T, N, Op>> = true;

/// The buffers among these arguments.
template <class... Arguments>
RawBuffers buffers_among(const Arguments&... arguments) {
  RawBuffers buffers;
  [[maybe_unused]] const auto add = [&]<class A>(const A& argument) {
    if constexpr (is_buffers<A>)
      for_each_leaf([&](const auto& one) { buffers.push_back(BufferAccess::raw(one)); }, argument);
  };
  (add(arguments), ...);
  return buffers;
}

/// The buffers that `reducer(arguments...)` is given to write.
template <class AnyReducer, class... Arguments>
RawBuffers outputs_of(const Arguments&... arguments) {
  if constexpr (std::derived_from<AnyReducer, Writer>) {
    return [](const auto& /*source*/, const auto&... more) {
      return buffers_among(more...);
    }(arguments...);
  } else {
    return {};
  }
}

/// Makes reducers' calls as commands of a queue.
struct ResultWriter {
  /// The command `call(is_enqueued, reducer, arguments...)`, which owns those. It is tried without
  /// a thread if the reducer `CanEnqueue`.
  template <bool CanEnqueue, class Function, class AnyReducer, class... Arguments>
  static Event submit(const Queue& queue, RawBuffers outputs, Function call, AnyReducer reducer,
                      Arguments&&... arguments) {
    Route route = Route::thread;  // NOLINT(misc-const-correctness): not for every reducer.
    if constexpr (CanEnqueue) route = Call::route(reducer, queue.device());
    auto whole = [call = std::move(call), reducer = std::move(reducer),
                  ... owned = own(std::forward<Arguments>(arguments))](bool is_enqueued) {
      return call(is_enqueued, reducer, owned...);
    };
    if constexpr (CanEnqueue) {
      if (route == Route::driver)
        return QueueAccess::enqueue(queue, std::move(whole), std::move(outputs));
    }
    return QueueAccess::on_host(queue, route == Route::caller,
                                make_work([whole = std::move(whole)](auto&&) { whole(false); }),
                                std::move(outputs));
  }

  template <class AnyReducer, class... Arguments>
  static constexpr bool can_leave_states() {
    return requires(const AnyReducer& reducer, const Arguments&... arguments) {
      enqueue_fold(nullptr, reducer, arguments...);
    };
  }

  template <class T, class AnyReducer, class... Arguments>
  static constexpr bool can_finish() {
    return requires(Call& call, Buffer<T>& out, const AnyReducer& reducer,
                    const Arguments&... arguments) { on_device(call, out, reducer, arguments...); };
  }

  /// Sets `value` to the result of a call, or returns what will.
  template <class Result, class AnyReducer, class... Arguments>
  static FinishCall compute(const Result& value, bool is_enqueued, const AnyReducer& reducer,
                            const Arguments&... arguments) {
    if constexpr (can_leave_states<AnyReducer, Arguments...>()) {
      if (is_enqueued) return enqueue_fold(value, reducer, arguments...);
    }
    value->emplace(reducer(arguments...));
    return {};
  }

  /// Puts the result of a call into a buffer.
  template <class T, class AnyReducer, class... Arguments>
  static void write(Buffer<T> out, const AnyReducer& reducer, const Arguments&... arguments) {
    if constexpr (can_finish<T, AnyReducer, Arguments...>()) {
      Call call(reducer, width_of(reducer));
      if (call.is_plain() && out.device() == reducer.device())
        return on_device(call, out, reducer, arguments...);
    }
    out.write(as_elements<T>(reducer(arguments...)));
  }

 private:
  template <class T, int N, class Op>
  static int width_of(const Reduce<T, N, Op>& /*reducer*/) {
    return N;
  }

  /// A second pass could find its source changed by later commands.
  template <class Result, class T, int N, class Op, Source S, Map M = Identity>
    requires(!Rescales<Op>)
  static FinishCall enqueue_fold(const Result& value, const Reduce<T, N, Op>& reducer,
                                 const S& source, M map = {}) {
    Call call(reducer, N);
    using Job = decltype(make_fold<T>(reducer.checked_op(), call.launch(), source, map));
    const std::shared_ptr<const Job> job(
        new Job(make_fold<T>(reducer.checked_op(), call.launch(), source, map)));
    call.run(*job);
    return [job, value](Partial row) { value->emplace(job->result(std::move(row), job->count)); };
  }

  template <class Result, class T, int N, class Op, Source A, Source B>
    requires(!Rescales<Op>)
  static FinishCall enqueue_fold(const Result& value, const Reduce<T, N, Op>& reducer, const A& a,
                                 const B& b) {
    return enqueue_fold(value, reducer, zip(a, b));
  }

  template <class T, int N, class Op, Source S, Map M = Identity>
    requires(LeavesResult<Op, T> || HasTracedFinish<Op, T, S, M>)
  static void on_device(Call& call, Buffer<T>& out, const Reduce<T, N, Op>& reducer,
                        const S& source, M map = {}) {
    auto job = make_fold<T>(reducer.op_, call.launch(), source, map);
    job.into.memory = memory_of(out);
    job.into.first_byte = out.offset() * sizeof(T);
    if constexpr (!LeavesResult<Op, T>) job.record_finish(job.into.finish);
    begin_writing(out, job.map);
    const Partial row = call.run(job);
    if (job.count == 0) out.write(as_elements<T>(job.empty()));
    if (!row.empty()) out.write(as_elements<T>(job.result(row, job.count)));
  }

  template <class T, int N, LeavesResult<T> Op, Source A, Source B>
  static void on_device(Call& call, Buffer<T>& out, const Reduce<T, N, Op>& reducer, const A& a,
                        const B& b) {
    on_device(call, out, reducer, zip(a, b));
  }
};

template <class A>
using OwnedArgument = decltype(own(std::declval<A>()));

}  // namespace detail

/// Makes the call `reducer(arguments...)` as a command of `queue`, and returns its `Future` at
/// once. Host data is copied, or moved if it is a temporary vector. The map may be called later, so
/// it should capture by value.
template <class Reducer, class... Arguments>
  requires std::invocable<const Reducer&, Arguments&...>
[[nodiscard]] auto reduce_async(const Queue& queue, Reducer reducer, Arguments&&... arguments) {
  using namespace detail;
  using Result =
      std::remove_cvref_t<std::invoke_result_t<const Reducer&, const OwnedArgument<Arguments>&...>>;
  constexpr bool can_enqueue =
      only_writes<Reducer> ||
      ResultWriter::can_leave_states<Reducer, OwnedArgument<Arguments>...>();
  RawBuffers outputs = outputs_of<Reducer>(arguments...);
  if constexpr (std::is_void_v<Result>) {
    auto call = [](bool /*is_enqueued*/, const Reducer& kept, const auto&... owned) {
      kept(owned...);
      return FinishCall();
    };
    return ResultWriter::submit<can_enqueue>(queue, std::move(outputs), std::move(call),
                                             std::move(reducer),
                                             std::forward<Arguments>(arguments)...);
  } else {
    auto value = std::make_shared<std::optional<Result>>();
    auto call = [value](bool is_enqueued, const Reducer& kept, const auto&... owned) {
      return ResultWriter::compute(value, is_enqueued, kept, owned...);
    };
    Event done = ResultWriter::submit<can_enqueue>(queue, std::move(outputs), std::move(call),
                                                   std::move(reducer),
                                                   std::forward<Arguments>(arguments)...);
    return EventAccess::future(std::move(done), std::move(value));
  }
}

/// As `reduce_async`, but the result goes to `result`, for later commands to read. That has one
/// element, or one for each output of the map.
template <class T, class Reducer, class... Arguments>
  requires(!std::derived_from<Reducer, detail::Writer>) &&
          requires(const Reducer& reducer, Arguments&... arguments) {
            detail::as_elements<T>(reducer(arguments...));
          }
Event reduce_into(const Queue& queue, Buffer<T> result, Reducer reducer, Arguments&&... arguments) {
  constexpr std::size_t count =
      std::tuple_size_v<decltype(detail::as_elements<T>(std::as_const(reducer)(arguments...)))>;
  if (result.size() != count) {
    detail::fail<InvalidArgument>(
        {"the result needs a buffer of ", count, " elements, not ", result.size()});
  }
  using namespace detail;
  RawBuffers outputs = buffers_among(result);
  auto call = [result = std::move(result)](bool /*is_enqueued*/, const Reducer& kept,
                                           const auto&... owned) {
    ResultWriter::write(result, kept, owned...);
    return FinishCall();
  };
  return ResultWriter::submit<ResultWriter::can_finish<T, Reducer, OwnedArgument<Arguments>...>()>(
      queue, std::move(outputs), std::move(call), std::move(reducer),
      std::forward<Arguments>(arguments)...);
}

/// The same for a `Transform` or a `Scan`, whose `output` is a buffer, or an array or tuple of
/// them.
template <class Out, std::derived_from<detail::Writer> AnyWriter, class... Arguments>
  requires detail::is_buffers<Out> && std::invocable<const AnyWriter&, Arguments&..., const Out&>
Event reduce_into(const Queue& queue, Out output, AnyWriter writer, Arguments&&... arguments) {
  using namespace detail;
  RawBuffers outputs = buffers_among(output);
  auto call = [output = std::move(output)](bool /*is_enqueued*/, const AnyWriter& kept,
                                           const auto&... owned) {
    kept(owned..., output);
    return FinishCall();
  };
  return ResultWriter::submit<only_writes<AnyWriter>>(queue, std::move(outputs), std::move(call),
                                                      std::move(writer),
                                                      std::forward<Arguments>(arguments)...);
}

}  // namespace clfold
