// The launches of an exact sum.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "clfold/jobs/exact/job.hpp"
#include "clfold/jobs/exact/text.hpp"
#include "clfold/jobs/launcher.hpp"

namespace clfold::detail {

template <Real T>
Layout exact_layout(const Job& job, const Device& device) {
  Layout layout = choose_layout(job, device);
  layout.width = std::min(layout.width, 16U);
  if (layout.gpu) layout.batch = 1;
  if (job.launch.unroll == 0) layout.unroll = std::min(layout.unroll, 4U);
  if (layout.gpu && exact_copies<T>(device.info().local_memory) == 0) {
    layout.gpu = false;
    layout.stage_batch = 1;
  }
  // The window then takes whole floats from 59 binades, and whole doubles from 94.
  layout.levels = job.type == Type::f32 ? 4 : 3;
  return layout;
}

template <Real T>
ProgramText ExactJob<T>::text(const Device& device) const {
  ProgramWriter program(map, type, exact_layout<T>(*this, device));
  write_exact_sum<T>(program, device.info().local_memory);
  return text_for(device, program);
}

/// The limit on a launch's elements also keeps a CPU work-item's bins from overflowing.
template <Real T>
class ExactLauncher final : public Launcher {
  using Sum = Superaccumulator<T>;

 public:
  ExactLauncher(const Job& job, const Device& device)
      : Launcher(job, device, exact_layout<T>(job, device), "exact") {}

 private:
  Partial launch(Part part) override {
    KernelCall& call = kernel(0, "exact_sum");
    // Enough work-items to even out the load, and few enough that emptying them costs little.
    const std::uint64_t items = work_items(compute_units() * (!layout_.gpu     ? 32
                                                              : sizeof(T) == 4 ? 8192
                                                                               : 1024));
    const std::uint64_t total = divide_up(part.count, layout_.width);
    // The blocks that a group's bins have room for.
    const std::uint64_t room = (layout_.gpu ? exact_copies<T>(device_.info().local_memory) << 15U
                                            : std::uint64_t{1} << 40U) /
                               layout_.width / layout_.unroll;
    // A CPU's bins take up to 17 KB; see `group_on_one_stack` in runtime/quirks.hpp.
    const unsigned most = !layout_.gpu ? 16 : job_.launch.group_size != 0 ? 1024 : 256;
    const std::size_t group = group_size(call, std::min<std::uint64_t>(room, most));
    const auto vectors =
        static_cast<std::uint32_t>(std::min(divide_up(divide_up(total, items), layout_.unroll),
                                            room / std::max<std::size_t>(group, 32)) *
                                   layout_.unroll);

    std::array<std::uint32_t, 2 * Sum::size + 1> words{};
    cl_mem out = zeroed(0, sizeof words);
    const bool aligned = bind(call, part);
    call.add(out).add(vectors).add(cl_int{aligned});
    call.launch(divide_up(divide_up(total, vectors), group), group);
    std::memcpy(words.data(), fetch(out, sizeof words).data(), sizeof words);

    Sum positive{.flags = words.back()};
    Sum negative;
    for (std::size_t i = 0; i < Sum::size; ++i) {
      positive.digits[i] = words[2 * i];
      negative.digits[i] = words[2 * i + 1];
    }
    positive.add(negative.negated());
    return ExactJob<T>::pack(positive);
  }
};

template <Real T>
std::unique_ptr<Runner> ExactJob<T>::prepare(const Device& device) const {
  return std::make_unique<ExactLauncher<T>>(*this, device);
}

}  // namespace clfold::detail
