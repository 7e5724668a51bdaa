// Writes a map's values to buffers, on the host.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/transform/job.hpp"

namespace clfold::detail {

class HostTransform final : public HostMap {
 public:
  HostTransform(const TransformJob& job, const HostContext& host)
      : HostMap(job, host), transform_(job) {}

  [[nodiscard]] std::uint64_t capacity() const override {
    return transform_.writes_on_host() ? HostMap::capacity() : most_kept();
  }

 private:
  /// Where the values of one destination go.
  struct Target {
    std::size_t output;  // The first of the map's.
    std::size_t parts;
    std::uint64_t first_byte;  // In the destination.
    char* in_reach;
    std::string copy;  // For memory that is not.
  };

  Partial compute(Part part) override {
    std::vector<Target> targets;
    for (std::size_t i = 0, output = 0; i < transform_.destinations.size(); ++i) {
      const Destination& to = transform_.destinations[i];
      const std::size_t parts = transform_.parts_in(i);
      const std::size_t size = parts * field_size(output);
      char* bytes = reach(transform_.home, *to.memory);
      targets.push_back({output, parts, (to.offset + part.first) * size, bytes,
                         std::string(bytes != nullptr ? 0 : part.count * size, '\0')});
      output += parts;
    }
    for_each_block(part, [&](Part elements) {
      for (Target& target : targets) store(target, elements.first - part.first, elements.count);
    });
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const auto& [output, parts, first_byte, in_reach, copy] = targets[i];
      if (in_reach != nullptr) continue;
      write(transform_.home, *transform_.destinations[i].memory, first_byte, copy.size(),
            copy.data());
    }
    return {};
  }

  void store(Target& target, std::uint64_t at, std::size_t count) const {
    const std::size_t size = field_size(target.output);
    char* to =
        target.in_reach != nullptr ? target.in_reach + target.first_byte : target.copy.data();
    to += at * target.parts * size;
    if (target.parts == 1) {
      map_.get_lanes(target.output, size, 0, to, count);
      return;
    }
    for (std::size_t k = 0; k < count * target.parts; ++k)
      map_.get_lanes(target.output + k % target.parts, size, k / target.parts, to + k * size, 1);
  }

  const TransformJob& transform_;
};

CLFOLD_FUNCTION Owned<Runner> TransformJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostTransform(*this, host));
}

}  // namespace clfold::detail
