// The launches that fold rows and segments, and the joining of long lines on the host.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <string>

#include "clfold/jobs/lines/abreast.hpp"
#include "clfold/jobs/lines/launcher.hpp"
#include "clfold/jobs/partial_results.hpp"

namespace clfold::detail {

/// On a GPU, a line of up to so many elements is for a small team.
inline constexpr std::uint32_t medium_line = 2048;

CLFOLD_FUNCTION ProgramText RowsJob::text(const Device& device) const {
  ProgramWriter program(map, type, lines_layout(*this, device));
  write_line_fold(program, merge);
  write_join_lanes(program);
  program.add(chunk_leaf_text);
  write_subtree(program,
                {"chunks", "const ulong length, const uint slot, __global uchar* restrict in",
                 "length, slot, in", "length"},
                1, false);
  program.add(partition->has_offsets() ? lines_by_offsets_text : lines_of_matrix_text,
              {{"type?", name_of(partition->offsets.type)}});
  program.add(lines_text, {{"bits", name_of(integer_type(size_of(type), false))}});
  if (!program.layout().gpu) write_abreast(program, merge);
  program.add(program.layout().gpu ? gpu_lines_kernels : cpu_lines_kernel,
              {{"medium?", cat({medium_line, "u"})}});
  return text_for(device, program);
}

/// Joins the subtrees of long lines, and hands on what is finished.
class LineJoiner {
 public:
  /// Finished lines go to `output` if there is one, and otherwise into the partial.
  LineJoiner(const LinesJob& work, LineOutput* output) : work_(work), output_(output) {}

  void add(const LineRun& run, const char* bytes) {
    if (run.length == 0) {
      if (output_ != nullptr) output_->take(run.part.first, run.part.count, bytes);
      if (output_ == nullptr) std::memcpy(run.append_to(partial), bytes, run.bytes);
      return;
    }
    Open& open = open_.try_emplace(run.line, work_.states, run.length).first->second;
    open.done.add(run.part, Partial(bytes, run.bytes));
    open.elements += run.part.count;
    if (open.elements != run.length) return;
    Partial row = open.done.total();
    work_.states.join_lanes(row, run.length);
    Partial record(work_.record.bytes, '\0');
    work_.record.from_row(record.data(), row.data());
    open_.erase(run.line);
    add({.part = {run.line, 1}, .bytes = record.size()}, record.data());
  }

  void add(const Partial& other) {
    LineRun::for_each(other, [&](const LineRun& run, const char* bytes) { add(run, bytes); });
  }

  Partial close() {
    for (const auto& [line, open] : open_) {
      for (const auto& [part, row] : open.done.trees()) {
        const LineRun run{part, line, open.length, row.size()};
        std::memcpy(run.append_to(partial), row.data(), row.size());
      }
    }
    return std::move(partial);
  }

  Partial partial;

 private:
  struct Open {
    Open(const HostMerge& states, std::uint64_t whole) : done(&states), length(whole) {}
    PartialResults done;
    std::uint64_t length;
    std::uint64_t elements = 0;
  };

  const LinesJob& work_;
  LineOutput* output_;
  std::map<std::uint64_t, Open> open_;
};

CLFOLD_FUNCTION void RowsJob::join(Partial& left, const Partial& right,
                                   std::uint64_t /*right_count*/) const {
  if (!output->takes_early) {
    left += right;
    return;
  }
  LineJoiner joiner(*this, output);
  joiner.add(left);
  joiner.add(right);
  left = joiner.close();
}

CLFOLD_FUNCTION void RowsJob::finish(const Partial& total) const {
  LineJoiner(*this, output).add(total);
}

class RowsLauncher final : public LineLauncher {
 public:
  RowsLauncher(const LinesJob& work, const Device& device)
      : LineLauncher(
            work, device,
            cat({"lines ", work.partition->has_offsets() ? name_of(work.partition->offsets.type)
                                                         : "of a matrix"})),
        chunk_(chunk_of(work)) {
    const double lines = static_cast<double>(partition_.lines) / static_cast<double>(job_.count);
    double bytes = direct_ != nullptr ? 0 : lines * static_cast<double>(work.record.bytes);
    if (partition_.longest > chunk_) bytes += 2.0 * static_cast<double>(slot_bytes(job_)) / chunk_;
    most_elements_ =
        static_cast<std::uint64_t>(std::min(line_piece_bytes / std::max(bytes, 1e-9), 0x1p31));
  }

  /// A piece's last chunk reads on into the next.
  [[nodiscard]] std::uint64_t capacity() const override {
    const std::uint64_t room = input_capacity();
    const std::uint64_t beyond =
        std::min(std::min<std::uint64_t>(partition_.longest, chunk_), room - room / 8);
    return std::max(std::min(room - beyond, most_elements_), row_size);
  }

 private:
  enum Which : cl_int { all_lines, front, back, chunks };  // NOLINT(performance-enum-size)

  Partial launch(Part part) override {
    part_ = part;
    const bool is_last = part.end() == job_.count;
    const std::uint64_t first = partition_.lines_before(part.first, queue());
    const std::uint64_t end =
        is_last ? partition_.lines : partition_.lines_before(part.end(), queue());
    read_end_ = is_last ? job_.count
                        : std::max(part.end(),
                                   std::min(partition_.start(end, queue()), part.end() + chunk_));
    lines_ = {first, end - first};
    if (part.count != job_.count && end != 0) last_start_ = partition_.start(end - 1, queue());
    if (lines_.count >= std::uint64_t{1} << 32U) {
      fail<InvalidArgument>({"at most 2^32 segments can start in one place"});
    }
    // A multiple of 4, which keeps the rows of states aligned.
    slot_count_ = static_cast<cl_uint>(
        partition_.longest > chunk_ ? 4 * divide_up(part.count, 2 * std::uint64_t{chunk_}) : 0);
    slots_ = scratch(1, std::max<std::size_t>(slot_count_ * slot_bytes(job_), 1));
    if (slot_count_ != 0) zero(slots_, slot_count_ * sizeof(ChunkSlot));
    if (layout_.gpu) {
      launch_groups();
    } else {
      launch_items();
    }
    if (slot_count_ != 0) join_chunks();
    const Partial slots =
        fetch(slots_, part.count == job_.count ? 0 : slot_count_ * slot_bytes(job_));
    LineJoiner joiner(work_, nullptr);
    append_records(joiner.partial, lines_);
    for (std::size_t i = 0; !slots.empty() && i < slot_count_; ++i) {
      ChunkSlot slot{};
      std::memcpy(slot.data(), &slots[i * sizeof slot], sizeof slot);
      if (slot[2] == 0 || is_joined(slot)) continue;
      const LineRun run{{slot[1], std::min<std::uint64_t>(slot[2] - slot[1], chunk_)},
                        slot[0],
                        slot[2],
                        work_.row_bytes()};
      joiner.add(run, &slots[slot_count_ * sizeof slot + i * run.bytes]);
    }
    return joiner.close();
  }

  /// Whether all chunks of the slot's line start in the piece.
  [[nodiscard]] bool is_joined(const ChunkSlot& slot) const {
    return slot[0] >= lines_.first && (slot[0] + 1 < lines_.end() ||
                                       last_start_ + (slot[2] - 1) / chunk_ * chunk_ < part_.end());
  }

  void join_chunks() {
    KernelCall& call = kernel(1, "join_chunks");
    start_arguments(call);
    if (!layout_.gpu) {
      const std::uint64_t each = divide_up(slot_count_, compute_units());
      call.add(static_cast<cl_uint>(each)).launch(divide_up(slot_count_, each), 1);
      return;
    }
    const std::size_t group = team_group(call);
    const std::uint64_t most = divide_up(std::min(partition_.longest, part_.count), chunk_);
    const std::uint64_t team =
        std::min<std::uint64_t>(std::bit_ceil(divide_up(most, 16)) * layout_.parts(), group);
    call.add(static_cast<cl_uint>(team)).add_local(shared_bytes(group));
    call.launch(divide_up(slot_count_ * team, group), group);
  }

  /// Returns whether every line can be read in aligned vectors.
  bool start_arguments(KernelCall& call) {
    const bool aligned = bind(call, {part_.first, read_end_ - part_.first});
    call.add(part_.end()).add(partition_.lines).add(partition_.longest);
    call.add(lines_.first).add(lines_.end());
    add_output(call, lines_);
    call.add(direct_ != nullptr ? direct_->empty_bits : 0);
    call.add(slots_).add(slot_count_).add(chunk_);
    return aligned && !partition_.has_offsets() && partition_.longest % layout_.width == 0;
  }

  void launch_items() {
    KernelCall& call = kernel(0, "fold_lines");
    start_arguments(call);
    const std::uint64_t items = std::min(work_items(32 * compute_units()), part_.count);
    const std::uint64_t span = partition_.longest > row_size ? divide_up(part_.count, items) : 0;
    const std::uint64_t each = partition_.shortest <= row_size ? divide_up(lines_.count, items) : 0;
    call.add(span).add(static_cast<cl_uint>(each)).launch(items, 1);
  }

  void launch_groups() {
    const std::uint64_t shortest = partition_.shortest;
    const std::uint64_t longest = partition_.longest;
    const bool are_alike =
        shortest > row_size && longest <= std::min<std::uint64_t>(4 * shortest, chunk_);
    const bool has_lists = !are_alike && longest > row_size && shortest <= chunk_;
    const auto lists = static_cast<cl_uint>(
        has_lists ? std::max<std::uint64_t>(std::min(lines_.count, part_.count / row_size + 1), 1)
                  : 0);
    cl_mem list = scratch(3, 8 + std::size_t{4} * lists);
    if (has_lists) zero(list, 8);
    if (lines_.count != 0 && (has_lists || longest <= row_size)) {
      KernelCall& call = kernel(2, "fold_short_lines");
      start_arguments(call);
      const std::size_t group = group_size(call, 256);
      call.add(list).add(lists).launch(divide_up(lines_.count, group), group);
    }
    if (longest <= row_size) return;
    KernelCall& call = kernel(0, "fold_lines");
    const bool aligned = start_arguments(call);
    const cl_uint kept = call.add(list).add(lists).arguments();
    const std::size_t largest = team_group(call);
    const auto launch_teams = [&](Which which, std::uint64_t units, std::uint64_t length) {
      if (units == 0) return;
      const std::uint64_t team =
          streams_for(divide_up(std::min<std::uint64_t>(length, chunk_), row_size), units,
                      largest) *
          layout_.parts();
      // All teams of a group wait for the one with the longest line.
      const bool is_ragged = partition_.has_offsets() && job_.launch.group_size == 0;
      const std::size_t group =
          is_ragged ? std::min<std::uint64_t>(std::max<std::uint64_t>(team, 64), largest) : largest;
      const std::uint64_t most =
          which == front || which == back ? 32 * compute_units() * (largest / group) : units;
      call.begin(kept).add(which).add(static_cast<cl_uint>(team)).add(cl_int{aligned});
      call.add_local(shared_bytes(group));
      call.launch(std::min(divide_up(units * team, group), most), group);
    };
    if (are_alike) launch_teams(all_lines, lines_.count, longest);
    if (has_lists) launch_teams(front, lists, std::min<std::uint64_t>(longest, medium_line));
    if (has_lists && longest > medium_line) launch_teams(back, lists, longest);
    launch_teams(chunks, slot_count_, chunk_);
  }

  cl_uint chunk_;
  Part part_;
  Part lines_;  // That start in it.
  std::uint64_t last_start_ = 0;
  std::uint64_t read_end_ = 0;
  cl_mem slots_ = nullptr;
  cl_uint slot_count_ = 0;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> RowsJob::prepare(const Device& device) const {
  return std::unique_ptr<Runner>(new RowsLauncher(*this, device));
}

}  // namespace clfold::detail
