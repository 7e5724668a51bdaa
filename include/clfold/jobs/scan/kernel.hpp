// The launches of a scan.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/codegen/tile_scan.hpp"
#include "clfold/codegen/tile_store.hpp"
#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/lines/text.hpp"
#include "clfold/jobs/scan/job.hpp"
#include "clfold/jobs/scan/overflow.hpp"
#include "clfold/jobs/scan/text.hpp"

namespace clfold::detail {

/// The local memory of a GPU's tile: for each row, and for the totals of earlier tiles.
struct ScanRoom {
  ScanRoom(const Graph& map, const Layout& layout)
      : total(Record(map, 1).bytes), row((row_size + layout.width) * total), seen(128 * total) {}

  [[nodiscard]] std::size_t rows_in(std::uint64_t bytes) const {
    return (bytes - std::min<std::uint64_t>(bytes, seen + 256)) / (row + total);
  }

  std::size_t total;
  std::size_t row;
  std::size_t seen;
};

inline Layout scan_layout(const ScanJob& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  // The other shape suits any device.
  if (ScanRoom(job.map, layout).rows_in(device.info().local_memory) == 0) layout.gpu = false;
  layout.lines = job.lines != nullptr;
  if (layout.lines) layout.batch = 1;
  layout.apart = layout.in_registers = false;
  layout.units = 1;
  layout.levels = 21;
  return layout;
}

/// The tile is private memory. A GPU sets that aside for every work-item that it can hold.
inline std::size_t cpu_scan_rows(const Job& job, const Device& device) {
  const std::size_t bytes = device.is_cpu() ? 4096 : 128;
  return std::bit_floor(std::max<std::size_t>(bytes / Record(job.map, 1).bytes, 1));
}

CLFOLD_FUNCTION ProgramText ScanJob::text(const Device& device) const {
  ProgramWriter program(map, type, scan_layout(*this, device));
  const Layout& layout = program.layout();
  write_merge(program, merge);
  write_scan(program, merge);
  write_overflow_checks(program, signed_sums);
  write_field_stores(program, true);
  program.add(peek_text(layout.dialect));
  program.add(layout.gpu ? gpu_scan_opening : cpu_scan_opening);
  program.add(layout.lines ? "#define LOAD(at, access) element(at, 0, 0, access, ARGUMENTS)\n"
                           : "#define LOAD LOAD_TILE\n");
  program.add(look_back_text);
  const bool unrolls = !map.has_loop && map.size * static_cast<double>(layout.parts()) < 800;
  program.add(layout.gpu ? gpu_scan_kernel : cpu_scan_kernel,
              {{"unrolls", unrolls ? "true" : "false"}, {"rows?", cpu_scan_rows(*this, device)}});
  if (layout.lines) {
    program.add(lines->has_offsets() ? lines_by_offsets_text : lines_of_matrix_text,
                {{"type?", name_of(lines->offsets.type)}});
    program.add(scan_lines_kernel, {{"unroll", unrolls ? layout.parts() : 1}});
  }
  ProgramText text = text_for(device, program);
  // Otherwise the compiler may put off a load until a prefix has been stored over it.
  if (in_place) text.source.insert(0, "#define restrict\n");
  return text;
}

class ScanLauncher final : public Launcher {
 public:
  ScanLauncher(const ScanJob& job, const Device& device)
      : Launcher(job, device, scan_layout(job, device), key_of(job)),
        scan_(job),
        record_(job.map, 1),
        room_(job.map, layout_),
        opening_(job.opening) {
    opening_.resize(record_.bytes);
    if (job.longest != 0) return;
    const KernelCall& call = kernel(0, "scan");
    rows_ = layout_.gpu
                ? std::bit_floor(std::min(
                      group_size(call, 128),
                      room_.rows_in(std::min<std::uint64_t>(call.local_room(), 48U << 10U))))
                : cpu_scan_rows(job, device);
    rows_ = std::max<std::size_t>(rows_, 1);
    most_elements_ = rows_ * row_size << 19U;  // The board has four levels.
  }

  /// A piece's last line reads on into the next.
  [[nodiscard]] std::uint64_t capacity() const override {
    const std::uint64_t room = input_capacity();
    const std::uint64_t beyond =
        scan_.longest == 0 ? 0 : std::min<std::uint64_t>(scan_.lines->longest, scan_.longest);
    return std::max(std::min(room - std::min(beyond, room - room / 8), most_elements_), row_size);
  }

 private:
  static constexpr std::size_t header_bytes = 16;
  static constexpr std::size_t overflow_byte = 8;  // Of the word `OVERFLOWED` in the header.

  static std::string key_of(const ScanJob& job) {
    const bool has_offsets = job.lines != nullptr && job.lines->has_offsets();
    std::string name = cat({"scan ", has_offsets ? name_of(job.lines->offsets.type) : "",
                            job.in_place ? " in place" : ""});
    for (const std::size_t field : job.signed_sums) append(name, {" ", field, ","});
    return job.key(name.c_str());
  }

  Partial launch(Part part) override {
    const bool overflowed = scan_.longest != 0 ? scan_lines(part) : scan_piece(part);
    return overflowed ? "overflow" : "";
  }

  static bool is_set(const char* word) { return std::string_view(word, 4) != Partial(4, '\0'); }

  void add_outputs(KernelCall& call) const {
    for (const Destination& output : scan_.outputs) call.add(output.memory).add(output.offset);
  }

  bool start_arguments(KernelCall& call, Part read) {
    const bool aligned = bind(call, read);
    add_outputs(call);
    call.add(cl_uint{!scan_.opening.empty()}).add_bytes(opening_.data(), record_.bytes);
    return aligned;
  }

  /// This and `scan_piece` return whether a signed sum has overflowed.
  bool scan_lines(Part part) {
    const Partition& lines = *scan_.lines;
    const std::uint64_t first = lines.lines_before(part.first, queue());
    const std::uint64_t end = lines.lines_before(part.end(), queue());
    if (first == end) return false;
    const std::uint64_t read_end = std::min(lines.start(end, queue()), part.end() + scan_.longest);
    KernelCall& call = kernel(2, "scan_lines");
    start_arguments(call, {part.first, read_end - part.first});
    const std::uint64_t each =
        divide_up(end - first, work_items(layout_.gpu ? end - first : 64 * compute_units()));
    const std::size_t group = group_size(call, 32);
    const bool checks = !scan_.signed_sums.empty();
    cl_mem flag = checks ? zeroed(0, 4) : scratch(0, 4);
    call.add(lines.longest).add(first).add(end).add(each).add(scan_.longest).add(flag);
    call.launch(divide_up(end - first, each * group), group);
    const Partial word = fetch(flag, checks ? 4 : 0);
    return checks && is_set(word.data());
  }

  bool scan_piece(Part part) {
    const auto span = static_cast<cl_uint>(rows_ * row_size);
    const auto tiles = static_cast<cl_uint>(divide_up(part.count, span));
    const std::size_t post_bytes = 4 * divide_up(record_.bytes, 2);
    cl_mem board =
        zeroed(0, header_bytes + 4 * std::size_t{tiles} + post_bytes * (3 + tiles + tiles / 8));
    cl_mem edges = scratch(1, record_.bytes * tiles);
    KernelCall& call = kernel(0, "scan");
    const bool aligned = start_arguments(call, {scan_.origin + part.first, part.count});
    call.add(board).add(edges).add(tiles).add(ScanJob::patience);
    call.add_bytes(base().data(), record_.bytes).add(cl_uint{!blocks_.empty()});
    // The total of all elements is no result of an exclusive scan.
    call.add(scan_.origin + std::min(part.end(), job_.count - (scan_.opening.empty() ? 0 : 1)));
    if (layout_.gpu) {
      call.add(cl_int{aligned}).add_local(rows_ * room_.row);
      call.add_local(rows_ * room_.total + room_.seen);
    }
    Partial header;
    bool overflowed = false;
    for (int launches = 0; header.empty() || header[0] != 0; ++launches) {
      if (launches > 5) fail<DeviceError>({"a scan makes no progress on \"", device_.name(), "\""});
      if (launches != 0) zero(board, header_bytes);
      call.launch(layout_.gpu ? tiles : std::min<std::uint64_t>(work_items(compute_units()), tiles),
                  layout_.gpu ? rows_ : 1);
      header = fetch(board, header_bytes + 2 * record_.bytes);
      overflowed = overflowed || is_set(&header[overflow_byte]);
    }
    if (!scan_.opening.empty()) {
      KernelCall& filling = kernel(1, "fill_edges").begin().add(scan_.origin + part.first);
      add_outputs(filling);
      filling.add_bytes(opening_.data(), record_.bytes).add(edges).add(tiles).add(span);
      const std::size_t group = std::bit_floor(std::min<std::size_t>(filling.group_limit(), 64));
      filling.launch(divide_up(tiles, group), group);
      fetch(nullptr, 0);
      opening_ = header.substr(header_bytes + record_.bytes);
    }
    if (part.end() != job_.count) push(part.count, &header[header_bytes]);
    return overflowed;
  }

  /// The blocks before the next piece, joined from the left.
  [[nodiscard]] std::string base() const {
    std::string record(record_.bytes, '\0');
    if (blocks_.empty()) return record;
    Partial row = blocks_[0].row;
    for (std::size_t i = 1; i < blocks_.size(); ++i) {
      scan_.states.merge_lanes(row.data(), 0, blocks_[i].row.data(), 0, 1);
    }
    record_.from_row(record.data(), row.data());
    return record;
  }

  void push(std::uint64_t count, const char* record) {
    Block block{count, Partial(scan_.row_bytes(), '\0')};
    record_.to_row(block.row.data(), record);
    for (; !blocks_.empty() && blocks_.back().count == block.count; blocks_.pop_back()) {
      scan_.states.merge_lanes(blocks_.back().row.data(), 0, block.row.data(), 0, 1);
      block = {2 * block.count, std::move(blocks_.back().row)};
    }
    blocks_.push_back(std::move(block));
  }

  struct Block {
    std::uint64_t count;
    Partial row;  // Its total is in lane 0.
  };

  const ScanJob& scan_;
  Record record_;
  ScanRoom room_;
  std::size_t rows_ = 1;  // Of a tile.
  std::string opening_;   // What an exclusive scan has at the next piece's start.
  std::vector<Block> blocks_;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> ScanJob::prepare(const Device& device) const {
  return std::unique_ptr<Runner>(new ScanLauncher(*this, device));
}

}  // namespace clfold::detail
