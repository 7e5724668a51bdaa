// Where a tally's cells lie in a device's memory, and how they become its results.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/core/clock.hpp"
#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/spec.hpp"
#include "clfold/runtime/staging.hpp"

CLFOLD_BEGIN_WARM

class DeviceCells : public LauncherOf<TallySpec> {
 public:
  [[nodiscard]] double fixed_seconds() const override { return fixed_seconds_; }

 protected:
  using LauncherOf::LauncherOf;

  static constexpr std::size_t header_bytes = 16;
  static constexpr std::uint64_t ample_bytes = 256U << 20U;
  using Header = std::array<std::uint32_t, 4>;

  /// What is too large to keep between calls lives as long as this one.
  const Memory* memory(std::size_t slot, std::size_t bytes) {
    if (bytes <= ample_bytes) return scratch(slot, bytes);
    if (!large_) large_ = std::make_unique<Scratch>();
    return large_->reserve(device_, slot, bytes);
  }

  /// See `gpu_tally_closing`.
  [[nodiscard]] std::size_t out_bytes() const {
    return counts_start + shape_.size() * (8 + std::size_t{size_of(job().type)});
  }

  void take_results() {
    const std::size_t size = size_of(job().type);
    const char* counts = &fetched_[counts_start];
    const char* sums = counts + 8 * std::size_t{shape_.size()};
    for (std::size_t tally = 0; tally < shape_.ranges.size(); ++tally) {
      const std::size_t first = shape_.ranges[tally].first;
      const std::size_t keys = shape_.ranges[tally].end - first;
      const TallyOutput::Arrays to = job().output->arrays(tally);
      std::memcpy(to.sums, sums + size * first, size * keys);
      if (to.counts != nullptr) std::memcpy(to.counts, counts + 8 * first, 8 * keys);
      std::uint32_t wrapped = 0;
      std::memcpy(&wrapped, &fetched_[header_bytes + sizeof wrapped * tally], sizeof wrapped);
      job().output->note_wrapped(tally, wrapped);
    }
  }

  std::vector<Term> read_spills(const Window& window, std::size_t count) const {
    std::vector<Term> terms(count);
    if (count != 0) read(device_, *spills_, 0, count * sizeof(Term), terms.data());
    for (Term& term : terms) term.exponent += window.base(shape_.tally_of(term.key));
    return terms;
  }

  Partial cells_on_host(std::uint64_t step) {
    const double start = now();
    window_.step = step;
    Partial bytes = Cells::zeros(shape_, window_);
    Cells cells(shape_, bytes);
    if (is_small()) {
      std::memcpy(cells.plane(-1), &fetched_[header_bytes], fetched_.size() - header_bytes);
    } else {
      read_staged(device_, *header_, header_bytes, 8 * shape_.pitch(), cells.plane(-1));
      read_staged(device_, *cells_, 0, cell_bytes(), cells.plane(0));
    }
    if (job().writes_buffers && step == 0) large_ = {};
    cells.spill(spilled_);
    fixed_seconds_ += 2 * (now() - start);  // Joining the cells takes about as long again.
    return bytes;
  }

  Partial finish_on_device() {
    KernelCall& call = kernel(1, "finish");
    const std::size_t size = size_of(job().type);
    const auto most = static_cast<std::uint32_t>(std::min(shape_.size(), 1U << 21U));
    const Memory* sums = scratch(5, most * size);
    const Memory* counts = scratch(6, most * std::size_t{8});
    std::uint32_t wrapped = 0;
    for (std::size_t tally = 0; tally < shape_.ranges.size(); ++tally) {
      const TallyShape::Range& range = shape_.ranges[tally];
      const TallyOutput::Arrays to = job().output->arrays(tally);
      for (std::uint32_t first = range.first; first < range.end; first += most) {
        const std::uint32_t count = std::min(range.end - first, most);
        call.begin().add(header_).add(cells_).add(std::uint64_t{shape_.pitch()});
        call.add(window_.planes).add(window_.main).add(window_.base(tally) - job().halvings);
        call.add(first).add(count).add(sums).add(counts);
        launch_items(call, count, 256);
        const std::size_t done = first - range.first;
        read_staged(device_, *sums, 0, count * size, static_cast<char*>(to.sums) + done * size);
        if (to.counts != nullptr)
          read_staged(device_, *counts, 0, count * std::size_t{8}, to.counts + done);
      }
      const Partial header = fetch(header_, is_real(job().type) ? 0 : header_bytes);
      const std::uint32_t before =
          std::exchange(wrapped, header.empty() ? 0 : header_of(header)[2]);
      job().output->note_wrapped(tally, wrapped - before);
    }
    return {};
  }

  static Header header_of(const Partial& bytes) {
    Header header{};
    std::memcpy(header.data(), bytes.data(), sizeof header);
    return header;
  }

  [[nodiscard]] std::size_t cell_bytes() const {
    return 8 * shape_.pitch() * static_cast<std::size_t>(window_.planes);
  }

  /// The header, and all that follows it if the cells are small.
  [[nodiscard]] std::size_t opening_bytes() const {
    return is_small() ? header_bytes + 8 * shape_.pitch() + cell_bytes() : header_bytes;
  }

  /// Small cells lie behind the extras, so that one read fetches all.
  [[nodiscard]] bool is_small() const { return !job().writes_buffers && cell_bytes() < 1U << 20U; }

  const TallyShape& shape_ = job().shape;
  Window window_;
  const Memory* header_ = nullptr;
  const Memory* cells_ = nullptr;
  const Memory* spills_ = nullptr;
  std::vector<Term> spilled_;
  Partial fetched_;
  double fixed_seconds_ = 0;

 private:
  static constexpr std::size_t counts_start = header_bytes + 4 * TallyShape::tally_limit;

  std::unique_ptr<Scratch> large_;
};

CLFOLD_END
