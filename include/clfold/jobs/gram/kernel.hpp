// Chooses a Gram job's program and launcher.
#pragma once

#include <cstdint>

#include "clfold/jobs/collect/job.hpp"
#include "clfold/jobs/collect/kernel.hpp"
#include "clfold/jobs/gram/cpu.hpp"
#include "clfold/jobs/gram/gpu.hpp"
#include "clfold/jobs/gram/job.hpp"

CLFOLD_BEGIN_WARM

/// The sums need doubles. A device that has none computes the elements, and the host adds them.
class GramWithoutFp64 final : public Runner {
 public:
  GramWithoutFp64(const GramSpec& job, const Device& device) : job_(job), elements_(job, device) {}

  [[nodiscard]] std::uint64_t capacity() const override { return elements_.capacity(); }

  Partial run(Part part) override {
    const Partial records = elements_.run(part);
    const DefaultArithmetic arithmetic;
    GramFolder folder(job_.shape());
    folder.add_records<float>(records);
    return folder.finish(job_.form_for(part));
  }

 private:
  const GramSpec& job_;
  CollectLauncher elements_;
};

inline Layout gram_layout(const GramSpec& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  if (layout.gpu) layout.width = 1;  // A block has too few elements for vectors.
  return layout;
}

CLFOLD_FUNCTION ProgramText GramJob::text(const Device& device) const {
  if (!device.has_fp64()) return collect_text(*this, device);
  ProgramWriter program(map, type, gram_layout(*this, device));
  if (program.layout().gpu) {
    write_gpu_gram(program, shape(), device.info());
  } else {
    write_cpu_gram(program, shape(), device.info());
  }
  return text_for(device, program);
}

CLFOLD_FUNCTION Owned<Runner> GramJob::prepare(const Device& device) const {
  if (!device.has_fp64()) return Owned<Runner>(new GramWithoutFp64(*this, device));
  return launcher_for<CpuGramLauncher, GpuGramLauncher>(*this, device, gram_layout(*this, device));
}

CLFOLD_END
