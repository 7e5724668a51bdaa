// Reductions as commands of a queue.
#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/algorithms/writer.hpp"
#include "clfold/inputs/sources.hpp"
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

/// A function that makes the call later.
template <class Reducer, class... Arguments>
auto deferred_call(Reducer reducer, Arguments&&... arguments) {
  return [reducer = std::move(reducer), ... owned = own(std::forward<Arguments>(arguments))] {
    return reducer(owned...);
  };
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

/// Makes a reducer's call, and puts the result into a buffer.
struct ResultWriter {
  template <class T, class Reducer, class... Arguments>
  static void write(Buffer<T> out, const Reducer& reducer, const Arguments&... arguments) {
    if constexpr (requires(Call& call) { on_device(call, out, reducer, arguments...); }) {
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

  template <class T, int N, FinishesOnDevice<T> Op, Source S, Map M = Identity>
    requires(!SumsSigned<Op, T>)  // The host must see that such a sum fits.
  static void on_device(Call& call, Buffer<T>& out, const Reduce<T, N, Op>& reducer,
                        const S& source, M map = {}) {
    auto job = make_fold<T>(reducer.op_, call.launch(), source, map);
    job.into = {memory_of(out), out.offset() * sizeof(T)};
    const Partial row = call.run(job);
    if (job.count == 0) out.write(as_elements<T>(job.empty()));
    if (!row.empty()) out.write(as_elements<T>(job.result(row, job.count)));
  }

  template <class T, int N, FinishesOnDevice<T> Op, Source A, Source B>
    requires(!SumsSigned<Op, T>)
  static void on_device(Call& call, Buffer<T>& out, const Reduce<T, N, Op>& reducer, const A& a,
                        const B& b) {
    on_device(call, out, reducer, zip(a, b));
  }
};

}  // namespace detail

/// Makes the call `reducer(arguments...)` as a command of `queue`, and returns its `Future` at
/// once. Host data is copied, or moved if it is a temporary vector. The map is called when the
/// command starts, so it should capture by value.
template <class Reducer, class... Arguments>
  requires std::invocable<const Reducer&, Arguments&...>
[[nodiscard]] auto reduce_async(const Queue& queue, Reducer reducer, Arguments&&... arguments) {
  return detail::QueueAccess::reduce(
      queue, detail::deferred_call(std::move(reducer), std::forward<Arguments>(arguments)...));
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
  auto write = [result, reducer = std::move(reducer)](const auto&... owned) {
    detail::ResultWriter::write(result, reducer, owned...);
  };
  return detail::QueueAccess::reduce(
      queue, detail::deferred_call(std::move(write), std::forward<Arguments>(arguments)...));
}

/// The same for a `Transform` or a `Scan`, whose `output` is a buffer, or an array or tuple of
/// them.
template <class Out, std::derived_from<detail::Writer> Writer, class... Arguments>
  requires detail::is_buffers<Out> && std::invocable<const Writer&, Arguments&..., const Out&>
Event reduce_into(const Queue& queue, Out output, Writer writer, Arguments&&... arguments) {
  auto write = [output = std::move(output), writer = std::move(writer)](const auto&... owned) {
    writer(owned..., output);
  };
  return detail::QueueAccess::reduce(
      queue, detail::deferred_call(std::move(write), std::forward<Arguments>(arguments)...));
}

}  // namespace clfold
