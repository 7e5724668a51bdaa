// What both shapes share in folding rows and segments.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "clfold/jobs/lines/joiner.hpp"
#include "clfold/jobs/lines/launcher.hpp"

CLFOLD_BEGIN_WARM

class RowsLauncher : public LineLauncher {
 public:
  RowsLauncher(const LinesJob& job, const Device& device, const Layout& layout)
      : LineLauncher(job, device, layout), chunk_(chunk_of(job)) {
    const double lines = static_cast<double>(partition_.lines) / static_cast<double>(job.count);
    double bytes = direct_ != nullptr ? 0 : lines * static_cast<double>(job.record.bytes);
    if (partition_.longest > chunk_) bytes += 2.0 * static_cast<double>(slot_bytes(job)) / chunk_;
    // Lines and their lists are numbered in 32 bits.
    const double most = partition_.shortest > chunk_ ? 0x1p34 : 0x1p31;
    most_elements_ =
        static_cast<std::uint64_t>(std::min(host_piece_bytes / std::max(bytes, 1e-9), most));
  }

  /// A piece's last chunk reads on into the next.
  [[nodiscard]] std::uint64_t capacity() const override {
    const std::uint64_t room = input_capacity();
    const auto beyond = std::min<std::uint64_t>({partition_.longest, chunk_, room - room / 8});
    return std::max(std::min(room - beyond, most_elements_), row_size);
  }

 protected:
  /// These launch the kernels of their names for `part_`.
  virtual void fold_lines() = 0;
  virtual void join_chunks() = 0;

  /// Returns whether every line can be read in aligned vectors.
  bool start_arguments(KernelCall& call) {
    const bool aligned = bind(call, {part_.first, read_end_ - part_.first});
    call.add(part_.end()).add(partition_.lines).add(partition_.longest);
    call.add(lines_.first).add(lines_.end());
    add_output(call, lines_);
    call.add(job().output->empty_bits());
    call.add(slots_).add(slot_count_).add(chunk_);
    return aligned && !partition_.has_offsets() && partition_.longest % layout_.width == 0;
  }

  cl_uint chunk_;
  Part part_;
  Part lines_;  // That start in it.
  cl_uint slot_count_ = 0;

 private:
  Partial launch(Part part) final {
    part_ = part;
    const bool is_last = part.end() == job().count;
    const std::uint64_t first = partition_.lines_before(part.first);
    const std::uint64_t end = is_last ? partition_.lines : partition_.lines_before(part.end());
    read_end_ = is_last
                    ? job().count
                    : std::max(part.end(), std::min(partition_.start(end), part.end() + chunk_));
    lines_ = {first, end - first};
    if (part.count != job().count && end != 0) last_start_ = partition_.start(end - 1);
    if (lines_.count >= std::uint64_t{1} << 32U) {
      fail<InvalidArgument>({"at most 2^32 segments can start in one place"});
    }
    // A multiple of 4, which keeps the rows of states aligned.
    slot_count_ = static_cast<cl_uint>(
        partition_.longest > chunk_ ? 4 * divide_up(part.count, 2 * std::uint64_t{chunk_}) : 0);
    slots_ = scratch(1, std::max<std::size_t>(slot_count_ * slot_bytes(job()), 1));
    if (slot_count_ != 0) zero(slots_, slot_count_ * sizeof(ChunkSlot));
    fold_lines();
    if (slot_count_ != 0) join_chunks();
    fetch(nullptr, 0);
    LineJoiner joiner(job(), nullptr);
    append_records(joiner.partial, lines_);
    if (slot_count_ == 0 || part.count == job().count) return joiner.close();
    // Only the first line and the last can cross the piece's bounds.
    const auto window = [&](std::uint64_t index) {
      return (std::clamp(index, part.first, part.end()) - part.first) / chunk_;
    };
    const std::uint64_t head =
        std::min<std::uint64_t>(2 * window(partition_.start(first)) + 2, slot_count_);
    add_unjoined(joiner, 0, head);
    add_unjoined(joiner, std::max(head, 2 * window(last_start_)), slot_count_);
    return joiner.close();
  }

  /// Hands over the chunks in these slots whose lines the kernels could not finish.
  void add_unjoined(LineJoiner& joiner, std::uint64_t first, std::uint64_t end) const {
    if (first >= end) return;
    std::vector<ChunkSlot> slots(end - first);
    const std::size_t bytes = job().row_bytes();
    std::string rows(slots.size() * bytes, '\0');
    read(device_, *slots_, first * sizeof slots[0], slots.size() * sizeof slots[0], slots.data());
    read(device_, *slots_, slot_count_ * sizeof slots[0] + first * bytes, rows.size(), rows.data());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const ChunkSlot& slot = slots[i];
      if (slot[2] == 0 || is_joined(slot)) continue;
      const Part chunk{slot[1], std::min<std::uint64_t>(slot[2] - slot[1], chunk_)};
      joiner.add({chunk, slot[0], slot[2], bytes}, &rows[i * bytes]);
    }
  }

  /// Whether all chunks of the slot's line start in the piece.
  [[nodiscard]] bool is_joined(const ChunkSlot& slot) const {
    return slot[0] >= lines_.first && (slot[0] + 1 < lines_.end() ||
                                       last_start_ + (slot[2] - 1) / chunk_ * chunk_ < part_.end());
  }

  std::uint64_t last_start_ = 0;
  std::uint64_t read_end_ = 0;
  const Memory* slots_ = nullptr;
};

CLFOLD_END
