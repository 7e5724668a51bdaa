// Writes a map's values to a buffer.
#pragma once

#include <array>
#include <concepts>
#include <utility>
#include <vector>

#include "clfold/inputs/storing.hpp"
#include "clfold/jobs/transform/job.hpp"
#include "clfold/schedule/target.hpp"

namespace clfold {

/// Writes a mapped source to a `Buffer<T>` on the device, or on the first of several. `T` is a
/// scalar, a `std::complex`, `Half` or `BFloat16`. Calls are thread-safe.
template <detail::Stored T, int N = auto_width>
  requires Width<N>
class Transform {
 public:
  Transform() : Transform(clfold::device()) {}
  explicit Transform(Device device, Options options = {})
      : target_(std::move(device)), options_(std::move(options)) {}
  template <std::same_as<std::vector<Device>> Devices>
  explicit Transform(const Devices& devices, Options options = {})
      : target_(devices), options_(std::move(options)) {}
  explicit Transform(Options options) : Transform(clfold::device(), std::move(options)) {}

  [[nodiscard]] const Device& device() const { return target_.device(); }

  /// A new buffer, or an array of them for a map that returns several values.
  template <Source S, Map M = detail::Identity>
  auto operator()(const S& source, M map = {}) const {
    detail::TransformJob job = job_for(source);
    trace(job, source, map);
    const auto allocate = [&](std::size_t /*output*/) {
      auto buffer = detail::BufferAccess::uninitialised<T>(device(), job.count);
      job.destinations.push_back({buffer.handle(), 0});
      return buffer;
    };
    auto buffers = detail::array_of<detail::stored_outputs<T, S, M>>(allocate);
    if (job.count != 0) detail::execute(target_, options_, job);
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
    for (const Buffer<T>& out : outs) add_destination(job, out);
    trace(job, source, map);
    for (const Buffer<T>& out : outs) {
      for (const detail::Array& in : job.map.arrays) job.in_place |= is_written_in_place(in, out);
    }
    // If a device failed, another could not compute its half-written piece again.
    if (job.count != 0) detail::execute(job.in_place ? Target(device()) : target_, options_, job);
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
            options_.launch, device()};
  }

  template <class S, class M>
  static void trace(detail::TransformJob& job, const S& source, M& map) {
    job.parts = detail::stored_part_count<T>;
    detail::record_stored<T>(job.map, detail::as_source(source), map);
  }

  void add_destination(detail::TransformJob& job, const Buffer<T>& out) const {
    if (out.size() != job.count) {
      detail::fail<InvalidArgument>(
          {"cannot write ", job.count, " values to a buffer of ", out.size()});
    }
    if (out.device().context() != device().context()) {
      detail::fail<InvalidArgument>(
          {"the output buffer belongs to another context than \"", device().name(), "\""});
    }
    for (std::size_t i = 0; i < job.destinations.size(); ++i) {
      const detail::TransformJob::Destination& other = job.destinations[i];
      if (other.memory == out.handle() && other.offset < out.offset() + out.size() &&
          out.offset() < other.offset + out.size()) {
        detail::fail<InvalidArgument>(
            {"the output buffers ", i, " and ", job.destinations.size(), " overlap"});
      }
    }
    job.destinations.push_back({out.handle(), out.offset()});
  }

  /// An element may be written over what the same element has read, and over nothing else.
  static bool is_written_in_place(const detail::Array& in, const Buffer<T>& out) {
    const std::uint64_t unit = detail::size_of(in.type);
    const std::uint64_t read = in.offset * unit;
    const std::uint64_t written = out.offset() * sizeof(T);
    const bool overlaps = in.memory == out.handle() && read < written + out.size() * sizeof(T) &&
                          written < read + in.bytes(in.size);
    if (overlaps && (in.is_table || read != written || in.stride * unit != sizeof(T))) {
      detail::fail<InvalidArgument>({"the output buffer overlaps an input at other positions"});
    }
    return overlaps;
  }

  Target target_;
  Options options_;
};

}  // namespace clfold
