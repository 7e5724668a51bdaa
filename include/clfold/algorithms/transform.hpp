// Writes a map's values to a buffer.
#pragma once

#include <limits>
#include <utility>
#include <vector>

#include "clfold/jobs/transform/job.hpp"
#include "clfold/schedule/target.hpp"

namespace clfold {

/// Writes a mapped source to a `Buffer<T>` on the device, or on the first of several. Calls are
/// thread-safe.
template <Scalar T, int N = auto_width>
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
    detail::TransformJob job(detail::type_of<T>, N, source_size(source), options_.launch, device());
    trace(job, source, map);
    auto buffers = detail::map_leaves(
        [&](const Value<T>& /*output*/) {
          auto buffer = detail::BufferAccess::uninitialised<T>(device(), job.count);
          job.destinations.push_back({buffer.handle(), 0});
          return buffer;
        },
        detail::OutputsOf<T, S, M>{});
    if (job.count != 0) detail::execute(target_, options_, job);
    return buffers;
  }

  /// Writes into `out`, which is as long as the source.
  template <Source S, Map M>
    requires std::same_as<detail::OutputsOf<T, S, M>, Value<T>>
  void operator()(const S& source, M map, const Buffer<T>& out) const {
    detail::TransformJob job(detail::type_of<T>, N, source_size(source), options_.launch, device());
    if (out.size() != job.count) {
      detail::fail<InvalidArgument>(
          {"cannot write ", job.count, " values to a buffer of ", out.size()});
    }
    if (out.device().context() != device().context()) {
      detail::fail<InvalidArgument>(
          {"the output buffer belongs to another context than \"", device().name(), "\""});
    }
    trace(job, source, map);
    bool in_place = false;
    for (const detail::Array& in : job.map.arrays) {
      const bool overlaps = in.memory == out.handle() && in.offset < out.offset() + out.size() &&
                            out.offset() < in.offset + in.size;
      in_place = in_place || overlaps;
      if (overlaps && (in.is_table || in.offset != out.offset())) {
        detail::fail<InvalidArgument>({"the output buffer overlaps an input at other positions"});
      }
    }
    job.destinations.push_back({out.handle(), out.offset()});
    // If a device failed, another could not compute its half-written piece again.
    if (job.count != 0) detail::execute(in_place ? Target(device()) : target_, options_, job);
  }

  /// The program that the call would build. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M map = {}) const {
    detail::TransformJob job(detail::type_of<T>, N, source_size(source), options_.launch, device());
    trace(job, source, map);
    return job.text(device());
  }

 private:
  template <class S>
  static std::uint64_t source_size(const S& source) {
    return detail::as_source(source).size();
  }

  template <class S, class M>
  static void trace(detail::Job& job, const S& source, M& map) {
    const auto with_quiet_nans = [](const auto& outputs, const detail::Position& /*position*/) {
      if constexpr (Real<T>) {
        // A kernel argument, because a compiler that sees a NaN may let any other stand in for it.
        const Value<T> quiet =
            detail::value_at<T>(detail::node_of(Value<T>(std::numeric_limits<T>::quiet_NaN())));
        return detail::map_leaves([&](const Value<T>& x) { return select(isnan(x), quiet, x); },
                                  outputs);
      } else {
        return outputs;
      }
    };
    detail::record_map<T>(job.map, detail::as_source(source), map, with_quiet_nans);
  }

  Target target_;
  Options options_;
};

}  // namespace clfold
