// Keeps the elements for which a mask is set.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "clfold/algorithms/writer.hpp"
#include "clfold/inputs/storing.hpp"
#include "clfold/jobs/filter/job.hpp"

namespace clfold {
namespace detail {

template <class X>
Mask as_mask(const X& x) {
  static_assert(Logical<X>,
                "clfold: a filter's map gives a mask such as x > 0, or {mask, value, ...}");
  if constexpr (Logical<X>)
    return lift(x);
  else
    return {};
}

template <class T, class... X>
auto with_elements(const Mask& mask, const X&... elements) {
  if constexpr ((IsValue<X> && ...)) {
    return std::pair{mask, std::array{output_as<T>(unrounded<T, X...>(elements))...}};
  } else {
    static_assert(
        always_false<T>,
        "clfold: for samples or complex elements, a filter's map gives {mask, value, ...}");
    return std::pair{mask, std::array<Value<T>, 1>{}};
  }
}

/// The mask, and an array of the values that go with it.
template <class T, class M, class... X>
auto apply_filter(M& map, const Position& position, X&... arguments) {
  if constexpr (!std::is_invocable_v<M&, X&...>) {
    return with_elements<T>(apply_map<T>(map, position, arguments...) != 0, arguments...);
  } else if constexpr (const auto result = map(arguments...);
                       Struct<std::remove_const_t<decltype(result)>> ||
                       TupleLike<std::remove_const_t<decltype(result)>>) {
    return std::apply(
        []<class... V>(const auto& mask, const V&... values) {
          return std::pair{as_mask(mask), std::array{output_as<T>(unrounded<T, V...>(values))...}};
        },
        parts_of(result));
  } else {
    return with_elements<T>(as_mask(result), arguments...);
  }
}

}  // namespace detail

/// Keeps some elements of a source, in their order, and needs memory only for those. Calls are
/// thread-safe.
///
/// The map gives a mask, and the source's own elements are kept; or it gives `{mask, value, ...}`.
/// Each is converted to `T`. Several have an array of buffers.
template <Scalar T, int N = auto_width>
  requires Width<N>
class Filter : public detail::Reducer {
 public:
  using Reducer::Reducer;

  template <Source S, Map M>
  auto operator()(const S& source, M map) const {
    return filter(source, map, detail::NoOutput{});
  }

  /// Writes into buffers that have room, and returns the slices of them that it has filled.
  template <Source S, Map M, class Out>
    requires detail::is_buffers<Out>
  Out operator()(const S& source, M map, const Out& out) const {
    return filter(source, map, out);
  }

 private:
  template <class S, class M, class Out>
  auto filter(const S& source, M& map, const Out& out) const {
    return run_call(*this, N, [&](detail::Call& call) {
      using namespace detail;
      FilterJob job(type_of<T>, as_source(source).size(), call.launch());
      const auto element = [&](const Position& position) {
        return as_source(source).template visit<T>(position, [&](auto&&... arguments) {
          return apply_filter<T>(map, position, arguments...);
        });
      };
      record_job<T>(job.map, [&](const Position& position) {
        const auto kept = element(position);
        const QuietNans<T> quiet;
        // The values of an element that is not kept may be at fault.
        const auto used = [&](const Value<T>& x) {
          return quiet(Recorder::current().graph().has_checks
                           ? Value<T>(select(kept.first, x, constant(T{0})))
                           : x);
        };
        FilterJob::keep(kept.first, map_leaves(used, kept.second));
      });
      constexpr std::size_t fields = std::tuple_size_v<decltype(element(Position{}).second)>;
      using Buffers = std::array<Buffer<T>, fields>;
      std::optional<Buffers> given;  // NOLINT(misc-const-correctness): set for some types.
      if constexpr (!std::is_same_v<Out, NoOutput>) {
        static_assert(std::is_same_v<Out, std::conditional_t<fields == 1, Buffer<T>, Buffers>>,
                      "clfold: a filter writes into buffers of the type that it would return");
        given = Buffers{out};
      }
      Buffers kept = run(call, job, given);
      if constexpr (fields == 1)
        return std::move(kept[0]);
      else
        return kept;
    });
  }

  template <std::size_t K>
  std::array<Buffer<T>, K> run(detail::Call& call, detail::FilterJob& job,
                               const std::optional<std::array<Buffer<T>, K>>& given) const {
    using namespace detail;
    KeptOnDevice kept;
    kept.room = device().info().max_buffer_size / sizeof(T);
    for (std::size_t i = 0; given && i < K; ++i) {
      require_apart((*given)[i], job.map);
      add_destination(kept.given, (*given)[i], device());
      kept.room = std::min<std::uint64_t>(kept.room, (*given)[i].size());
    }
    job.most = kept.room + 1;
    if (call.is_plain()) job.keep_on_device(kept);
    const Partial records = call.run(job);
    if (job.on_device == nullptr) kept.add(records.size() / job.record_bytes());
    return array_of<K>([&](std::size_t i) {
      if (!given && kept.chunks.size() == 1) {
        return Buffer<T>::adopt(device(), kept.chunks[0].fields[i].get());
      }
      Buffer<T> all = given ? (*given)[i].slice(0, kept.count)
                            : BufferAccess::uninitialised<T>(device(), kept.count);
      if (job.on_device == nullptr) all.write(field_of<T>(records, K * sizeof(T), i * sizeof(T)));
      std::uint64_t at = 0;
      for (KeptOnDevice::Chunk& chunk : kept.chunks) {
        copy(device().queue(), chunk.fields[i].get(), detail::memory_of(all), at * sizeof(T),
             chunk.count * sizeof(T));
        chunk.fields[i] = {};
        at += chunk.count;
      }
      return all;
    });
  }
};

}  // namespace clfold
