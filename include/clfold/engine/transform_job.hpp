// The job that writes a map's values to buffers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "clfold/engine/binding.hpp"
#include "clfold/engine/mapping.hpp"

namespace clfold::detail {

/// Output `k` of the map goes to `destinations[k]`. Its partials are empty.
class TransformJob final : public Job {
 public:
  struct Destination {
    cl_mem memory;
    std::uint64_t offset;
  };

  using Job::Job;

  [[nodiscard]] CLFOLD_COLD ProgramText text(const Device& device) const override {
    const Layout layout = layout_on(device);
    ProgramWriter program(*this, layout);
    std::string outputs;
    std::string whole;
    std::string edge;
    for (std::size_t i = 0; i < map.outputs.size(); ++i) {
      const char* element = name_of(map[map.outputs[i]].type);
      outputs += fill(",\n    __global $0* out$1, const ulong start$1", {element, i});
      const std::string address = fill("out$0 + start$0 + at", {i});
      whole += layout.width == 1 ? fill("      *($0) = state.f$1;\n", {address, i})
                                 : program.each_half(cat({"      vstore$2(state.f", i, "$0, 0, ",
                                                          address, " + $1);\n"}));
      edge += fill("        ($0)[k] = ((const $1*)&state.f$2)[k];\n", {address, element, i});
    }
    program.add(R"(__kernel void transform(INPUTS, const uint vectors$0) {
  OPEN_INPUTS
  ulong at = begin + get_global_id(0) * ((ulong)vectors * WIDTH);
  for (uint vector = 0; vector < vectors && at < end; ++vector, at += WIDTH) {
    const bool whole = at + WIDTH <= end;
    const State state = element(at & ~255ul, at & 224, at & 31, whole ? UNALIGNED : EDGE, ARGUMENTS);
    if (STOPPED) return;
    if (whole) {
$1    } else {
      for (uint k = 0; at + k < end; ++k) {
$2      }
    }
  }
}
)",
                {outputs, whole, edge});
    return program.finish(device);
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return std::make_unique<TransformRunner>(*this, device, layout_on(device));
  }

  void combine(Partial& /*left*/, const Partial& /*right*/,
               std::uint64_t /*count*/) const override {}

  std::vector<Destination> destinations;

 private:
  [[nodiscard]] Layout layout_on(const Device& device) const {
    Layout layout = choose_layout(*this, device);
    layout.unroll = layout.levels = 1;
    return layout;
  }

  class TransformRunner final : public Runner {
   public:
    TransformRunner(const TransformJob& job, const Device& device, const Layout& layout)
        : job_(job), layout_(layout), binding_(job, device, layout, "transform") {}

    [[nodiscard]] std::uint64_t capacity() const override {
      return smaller(binding_.capacity(), std::uint64_t{1} << 30U);
    }

    Partial run(Part part) override {
      const DrainOnFailure drain(binding_.queue());
      const Launch& launch = job_.launch;
      const bool gpu = layout_.gpu != 0;
      const std::uint64_t total = divide_up(part.count, static_cast<unsigned>(layout_.width));
      std::uint64_t items =
          gpu ? total : 32 * std::uint64_t{binding_.device().info().compute_units};
      if (launch.work_items != 0) items = launch.work_items;
      const auto vectors = static_cast<std::uint32_t>(divide_up(total, items));
      Launcher& kernel = binding_.kernel(0, "transform");
      const std::size_t wanted = launch.group_size != 0 ? launch.group_size : gpu ? 256 : 1;
      const std::size_t group_size =
          std::bit_floor(smaller(smaller(wanted, 256), kernel.group_limit()));
      binding_.bind(kernel, part);
      kernel.add(vectors);
      for (const Destination& to : job_.destinations) kernel.add(to.memory).add(to.offset);
      kernel.launch(binding_.queue(), divide_up(divide_up(total, vectors), group_size), group_size);
      return binding_.fetch(nullptr, 0);
    }

   private:
    const TransformJob& job_;
    Layout layout_;
    Binding binding_;
  };
};

}  // namespace clfold::detail
