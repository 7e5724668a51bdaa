// Writes a map's values to a buffer.
#pragma once

#include <array>
#include <concepts>
#include <utility>
#include <vector>

#include "clfold/algorithms/writer.hpp"
#include "clfold/inputs/storing.hpp"
#include "clfold/jobs/transform/job.hpp"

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
    detail::TransformJob job = job_for(source);
    trace(job, source, map);
    const auto allocate = [&](std::size_t /*output*/) {
      auto buffer = detail::BufferAccess::uninitialised<T>(device(), job.count);
      job.destinations.push_back({detail::memory_of(buffer), 0});
      return buffer;
    };
    auto buffers = detail::array_of<detail::stored_outputs<T, S, M>>(allocate);
    if (job.count != 0) detail::execute(target(), options(), job);
    if constexpr (detail::stored_outputs<T, S, M> == 1) {
      return std::move(buffers[0]);
    } else {
      return buffers;
    }
  }

  /// Writes into one buffer for each output of the map. Each is as long as the source.
  template <Source S, Map M, std::same_as<Buffer<T>>... More>
    requires(detail::stored_outputs<T, S, M> == 1 + sizeof...(More))
  void operator()(const S& source, M map, const Buffer<T>& out, const More&... more) const {
    (*this)(source, std::move(map), std::array<Buffer<T>, 1 + sizeof...(More)>{out, more...});
  }

  /// The same with an array of buffers, such as an earlier call returned.
  template <Source S, Map M, std::size_t K>
    requires(detail::stored_outputs<T, S, M> == K)
  void operator()(const S& source, M map, const std::array<Buffer<T>, K>& outs) const {
    detail::TransformJob job = job_for(source);
    for (const Buffer<T>& out : outs) {
      detail::require_size(out, job.count);
      detail::add_destination(job.destinations, out, device());
    }
    trace(job, source, map);
    for (const Buffer<T>& out : outs) job.in_place |= detail::is_written_in_place(out, job.map);
    // If a device failed, another could not compute its half-written piece again.
    if (job.count != 0) detail::execute(job.in_place ? Target(device()) : target(), options(), job);
  }

  /// The program that the call would build. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M map = {}) const {
    detail::TransformJob job = job_for(source);
    trace(job, source, map);
    return job.text(device());
  }

 private:
  template <class S>
  [[nodiscard]] detail::TransformJob job_for(const S& source) const {
    return {detail::type_of<detail::StoredPart<T>>, N, detail::as_source(source).size(),
            options().launch, device()};
  }

  template <class S, class M>
  static void trace(detail::TransformJob& job, const S& source, M& map) {
    job.parts = detail::stored_part_count<T>;
    detail::record_stored<T>(job.map, detail::as_source(source), map);
  }
};

}  // namespace clfold
