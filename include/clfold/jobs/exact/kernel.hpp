// The program and the launcher of an exact sum.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "clfold/jobs/exact/cpu.hpp"
#include "clfold/jobs/exact/gpu.hpp"
#include "clfold/jobs/exact/job.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_COLD

template <Real T>
Layout exact_layout(const Computation& job, const Device& device) {
  Layout layout = choose_layout(job, device);
  layout.width = std::min(layout.width, 16U);
  if (layout.gpu) layout.batch = 1;
  if (job.launch.unroll == 0) layout.unroll = std::min(layout.unroll, 4U);
  if (layout.gpu && exact_copies<T>(device.info().local_memory) == 0) {
    layout.gpu = false;
    layout.stage_batch = 1;
  }
  return layout;
}

template <Real T>
ProgramText ExactJob<T>::text(const Device& device) const {
  ProgramWriter program(map, type, exact_layout<T>(*this, device));
  write_exact_definitions<T>(program);
  const ExactSteps steps =
      program.layout().gpu
          ? write_gpu_exact_store(program, exact_copies<T>(device.info().local_memory))
          : write_cpu_exact_store(program, type);
  program.add(exact_kernel, {{"store", steps.store},
                             {"block", steps.block},
                             {"round", steps.round},
                             {"aligns", program.has_aligned_loads() ? "true" : "false"}});
  return text_for(device, program);
}

template <Real T>
class ExactLauncher final : public LauncherOf<Computation> {
  using Sum = Superaccumulator<T>;

 public:
  ExactLauncher(const Computation& job, const Device& device)
      : LauncherOf(job, device, exact_layout<T>(job, device)) {}

 private:
  Partial launch(Part part) override {
    KernelCall& call = kernel(0, "exact_sum");
    const ExactGrid grid =
        layout_.gpu ? gpu_exact_grid<T>(device_.info().local_memory, job().launch.group_size != 0)
                    : cpu_exact_grid;
    const std::uint64_t items = layout_.gpu ? work_items(compute_units() * grid.items_per_unit)
                                            : cpu_items(grid.items_per_unit);
    const std::uint64_t total = divide_up(part.count, layout_.width);
    const std::uint64_t room = grid.room / layout_.width / layout_.unroll;  // In blocks.
    const std::size_t group = group_size(call, std::min(room, grid.group_size));
    const auto vectors =
        static_cast<std::uint32_t>(std::min(divide_up(divide_up(total, items), layout_.unroll),
                                            room / std::max<std::size_t>(group, 32)) *
                                   layout_.unroll);

    std::array<std::uint32_t, 2 * Sum::size + 1> words{};
    const Memory* out = zeroed(0, sizeof words);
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
Owned<Runner> ExactJob<T>::prepare(const Device& device) const {
  return Owned<Runner>(new ExactLauncher<T>(*this, device));
}

CLFOLD_END
