// Keeps the elements for which a mask is set.
#pragma once

#include <array>
#include <span>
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

/// Cuts the `fields` to what is kept if they are `given`, and otherwise makes new ones.
CLFOLD_FUNCTION void run_filter(Call& call, FilterJob& job, std::vector<Destination> given,
                                std::span<RawBuffer> fields);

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
      using Kept = std::conditional_t<fields == 1, Buffer<T>, std::array<Buffer<T>, fields>>;
      static_assert(std::is_same_v<Out, NoOutput> || std::is_same_v<Out, Kept>,
                    "clfold: a filter writes into buffers of the type that it would return");
      const std::array<Buffer<T>, fields> room{given_or(out, [&] {
        return array_of<fields>([&](std::size_t /*i*/) { return Buffer<T>(device(), 0); });
      })};
      std::vector<Destination> given;
      for (std::size_t i = 0; !std::is_same_v<Out, NoOutput> && i < fields; ++i) {
        require_disjoint(room[i], job.map);
        add_destination(given, room[i], device());
      }
      auto raw = array_of<fields>([&](std::size_t i) { return BufferAccess::raw(room[i]); });
      run_filter(call, job, std::move(given), raw);
      const auto kept = [&](std::size_t i) { return BufferAccess::typed<T>(std::move(raw[i])); };
      if constexpr (fields == 1) {
        return kept(0);
      } else {
        return array_of<fields>(kept);
      }
    });
  }
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/filter_inl.hpp"
#endif
