// Writes a map's values to a buffer.
#pragma once

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "clfold/algorithms/writer.hpp"
#include "clfold/inputs/storing.hpp"
#include "clfold/jobs/transform/job.hpp"
#include "clfold/jobs/transform/row.hpp"

namespace clfold {

/// Writes a mapped source to a `Buffer<T>` on the device, or on the first of several. `T` is a
/// scalar, a `std::complex`, `Half` or `BFloat16`. Calls are thread-safe.
template <detail::Stored T, int N = auto_width>
  requires Width<N>
class Transform : public detail::Writer {
 public:
  using Writer::Writer;

  /// A new buffer, or an array of them for a map that returns several values.
  template <Source S, Map M = detail::Identity>
  auto operator()(const S& source, M map = {}) const {
    constexpr std::size_t outputs = detail::stored_outputs<T, S, M, T>;
    auto buffers = run_call(*this, N, [&](detail::Call& call) {
      detail::TransformJob job = job_for(source);
      trace<T>(job, source, map);
      auto made = detail::array_of<outputs>([&](std::size_t /*output*/) {
        auto buffer = detail::BufferAccess::uninitialised<T>(device(), job.count);
        job.destinations.push_back({detail::memory_of(buffer), 0});
        return buffer;
      });
      call.run(job);
      return made;
    });
    if constexpr (outputs == 1) {
      return std::move(buffers[0]);
    } else {
      return buffers;
    }
  }

  /// Writes into one buffer for each output of the map, in that buffer's type. Each is as long as
  /// the source.
  template <Source S, Map M, detail::Stored E, detail::Stored... More>
  void operator()(const S& source, M map, const Buffer<E>& out, const Buffer<More>&... more) const {
    write<E, More...>(source, map, std::tuple<Buffer<E>, Buffer<More>...>{out, more...});
  }

  /// The same with a tuple of buffers.
  template <Source S, Map M, detail::Stored E, detail::Stored... More>
  void operator()(const S& source, M map,
                  const std::tuple<Buffer<E>, Buffer<More>...>& outs) const {
    write<E, More...>(source, map, outs);
  }

  /// The same with an array of buffers, such as an earlier call returned.
  template <Source S, Map M, detail::Stored E, std::size_t K>
  void operator()(const S& source, M map, const std::array<Buffer<E>, K>& outs) const {
    write<E>(source, map, outs);
  }

  /// A new matrix with a row of `columns` values for each element. `body` takes the element and
  /// then its row as `auto&`, and calls `row.set(k, value)`. What it never sets is 0.
  template <Source S, detail::Count I, Map Body>
    requires Scalar<T>
  [[nodiscard]] Buffer<T> rows(const S& source, I columns, Body body) const {
    return write_rows(source, columns, body, false, detail::NoOutput{});
  }

  /// The same matrix transposed: all elements' values for index 0, then for 1, and so on.
  template <Source S, detail::Count I, Map Body>
    requires Scalar<T>
  [[nodiscard]] Buffer<T> columns(const S& source, I columns, Body body) const {
    return write_rows(source, columns, body, true, detail::NoOutput{});
  }

  /// These two write into a buffer of that size.
  template <Source S, detail::Count I, Map Body>
    requires Scalar<T>
  void rows(const S& source, I columns, Body body, const Buffer<T>& out) const {
    write_rows(source, columns, body, false, out);
  }

  template <Source S, detail::Count I, Map Body>
    requires Scalar<T>
  void columns(const S& source, I columns, Body body, const Buffer<T>& out) const {
    write_rows(source, columns, body, true, out);
  }

  /// The program that the call would build. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M map = {}) const {
    detail::TransformJob job = job_for(source);
    trace<T>(job, source, map);
    return job.text(device());
  }

 private:
  template <class S>
  [[nodiscard]] detail::TransformJob job_for(const S& source) const {
    return {detail::type_of<detail::StoredPart<T>>, detail::as_source(source).size(),
            detail::with_width(options().launch, N), device()};
  }

  template <class S, class I, class Body, class Out>
  Buffer<T> write_rows(const S& source, I columns, Body& body, bool is_transposed,
                       const Out& given) const {
    using namespace detail;
    refuse_pairs<S>();
    return run_call(*this, N, [&](Call& call) {
      TransformJob job = job_for(source);
      const std::uint64_t length = checked_count(columns, "the count of columns");
      const std::uint64_t size = matrix_size(job.count, length);
      Buffer<T> out =
          given_or(given, [&] { return BufferAccess::uninitialised<T>(device(), size); });
      require_size(out, size);
      RowLayout layout{BufferAccess::array(out), job.count, length, is_transposed};
      layout.out.type = type_of<T>;
      record_rows<T>(job.map, as_source(source), body, layout);
      for (const Array& array : job.map.arrays) {
        if (!array.is_written && overlaps(array, out))
          fail<InvalidArgument>({"the output buffer overlaps an input"});
      }
      begin_writing(out, job.map);
      job.has_only_effects = true;
      job.own_cost *= static_cast<double>(length);
      call.keep_to_first_device();
      call.run(job);
      return out;
    });
  }

  /// There is one type `E` for all buffers, or one for each.
  template <class... E, class S, class M, class Buffers>
  void write(const S& source, M& map, const Buffers& outs) const {
    using namespace detail;
    static_assert(stored_outputs<T, S, M, E...> == std::tuple_size_v<Buffers>,
                  "clfold: a Transform takes one buffer for each output of the map");
    run_call(*this, N, [&](Call& call) {
      TransformJob job = job_for(source);
      for_each_leaf(
          [&](const auto& out) {
            require_size(out, job.count);
            add_destination(job.destinations, out, device());
          },
          outs);
      trace<E...>(job, source, map);
      for_each_leaf([&](const auto& out) { job.in_place |= is_written_in_place(out, job.map); },
                    outs);
      if (job.in_place) prepare_to_overwrite(call, job);
      for_each_leaf([&](const auto& out) { begin_writing(out, job.map); }, outs);
      call.run(job);
    });
  }

  template <class... E, class S, class M>
  static void trace(detail::TransformJob& job, const S& source, M& map) {
    for (std::size_t i = 0; i < detail::stored_outputs<T, S, M, E...>; i += sizeof...(E))
      (job.parts.push_back(detail::stored_part_count<E>), ...);
    detail::record_stored<T, E...>(job.map, detail::as_source(source), map);
  }
};

}  // namespace clfold
