// The job that brings a map's values to the host, from any number of devices.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <string>

#include "clfold/engine/binding.hpp"
#include "clfold/engine/mapping.hpp"

namespace clfold::detail {

/// All outputs have the type `T`. A partial holds them element by element.
template <class T>
class CollectJob final : public Job {
 public:
  CollectJob(int lanes, std::uint64_t elements, const Launch& wishes)
      : Job(type_of<T>, lanes, elements, wishes) {}

  [[nodiscard]] CLFOLD_COLD ProgramText text(const Device& device) const override {
    ProgramWriter program(*this, layout_on(device));
    std::string stores;
    for (std::size_t i = 0; i < map.outputs.size(); ++i) {
      stores += fill("    record[$0] = ((const TYPE1*)&state.f$0)[k];\n", {i});
    }
    program.add(R"(__kernel void collect(INPUTS, __global TYPE1* restrict out) {
  OPEN_INPUTS
  const ulong at = begin + get_global_id(0) * WIDTH;
  if (at >= end) return;
  const State state = element(at & ~255ul, at & 224, at & 31, EDGE, ARGUMENTS);
  for (uint k = 0; k < WIDTH && at + k < end; ++k) {
    __global TYPE1* record = out + (at - begin + k) * $0;
$1  }
}
)",
                {map.outputs.size(), stores});
    return program.finish(device);
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return std::make_unique<CollectRunner>(*this, device, layout_on(device));
  }

  void combine(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left += right;
  }

  [[nodiscard]] Method method() const override { return {.name = "collect"}; }

  /// The `K` outputs of element `index`.
  template <std::size_t K>
  static std::array<T, K> record(const Partial& records, std::size_t index) {
    std::array<T, K> outputs{};
    std::memcpy(outputs.data(), &records[index * sizeof outputs], sizeof outputs);
    return outputs;
  }

 private:
  [[nodiscard]] Layout layout_on(const Device& device) const {
    Layout layout = choose_layout(*this, device);
    // No stack of outputs takes up registers here, so AVX-512 has room for two vectors.
    if (width == auto_width && layout.gpu == 0 && device.info().float_width >= 16) {
      layout.nominal = layout.width = 32;
    }
    return layout;
  }

  class CollectRunner final : public Runner {
   public:
    CollectRunner(const Job& job, const Device& device, const Layout& layout)
        : record_bytes_(output_bytes(job.map)),
          width_(static_cast<unsigned>(layout.width)),
          binding_(job, device, layout, "collect"),
          kernel_(binding_.kernel(0, "collect")) {
      // Elements differ in cost, so small groups even out the load.
      const std::size_t wanted = larger(job.launch.group_size, layout.gpu != 0 ? 64 : 1);
      group_size_ = std::bit_floor(smaller(smaller(wanted, 64), kernel_.group_limit()));
    }

    [[nodiscard]] std::uint64_t capacity() const override {
      return smaller(binding_.capacity(), (32U << 20U) / record_bytes_);
    }

    Partial run(Part part) override {
      const DrainOnFailure drain(binding_.queue());
      const std::size_t bytes = part.count * record_bytes_;
      cl_mem out = binding_.scratch(0, bytes);
      binding_.bind(kernel_, part);
      kernel_.add(out).launch(binding_.queue(), divide_up(part.count, width_ * group_size_),
                              group_size_);
      return binding_.fetch(out, bytes);
    }

   private:
    unsigned record_bytes_;
    unsigned width_;
    std::size_t group_size_ = 1;
    Binding binding_;
    Launcher& kernel_;
  };
};

}  // namespace clfold::detail
