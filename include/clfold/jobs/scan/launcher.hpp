// What both shapes of a scan share: its launches, and the totals that go from piece to piece.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/codegen/record.hpp"
#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/scan/carry.hpp"
#include "clfold/jobs/scan/spec.hpp"

CLFOLD_BEGIN_WARM

class ScanLauncher : public LauncherOf<ScanSpec> {
 public:
  /// A piece's last line reads on into the next.
  [[nodiscard]] std::uint64_t capacity() const override {
    const std::uint64_t room = input_capacity();
    const std::uint64_t beyond =
        job().longest == 0 ? 0 : std::min<std::uint64_t>(job().lines->longest, job().longest);
    return std::max(std::min(room - std::min(beyond, room - room / 8), most_elements_), row_size);
  }

 protected:
  ScanLauncher(const ScanSpec& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout), record_(job.map, 1) {}

  /// For a job that scans its elements as one.
  void set_tile_rows(std::size_t rows) {
    rows_ = rows;
    most_elements_ = rows * row_size << 19U;  // `status` has four levels.
  }

  /// Adds the shape's own arguments of `scan`, and launches it.
  virtual void enqueue(KernelCall& call, cl_uint tiles, bool aligned) = 0;

  std::size_t rows_ = 1;  // Of a tile.

 private:
  static constexpr int most_launches = 6;  // Each completes one more level of `status`.
  static constexpr std::size_t header_bytes = 16;
  static constexpr std::size_t overflow_byte = 8;  // Of the word `OVERFLOWED` in the header.

  Partial launch(Part part) final {
    prepare_carry(job(), part);
    const bool overflowed = job().longest != 0 ? scan_lines(part) : scan_piece(part);
    return overflowed ? "overflow" : "";
  }

  static bool is_set(const char* word) { return std::string_view(word, 4) != Partial(4, '\0'); }

  void add_outputs(KernelCall& call) const {
    for (const Destination& output : job().outputs) call.add(output.memory).add(output.offset);
  }

  bool start_arguments(KernelCall& call, Part read) {
    const bool aligned = bind(call, read);
    add_outputs(call);
    call.add(cl_uint{!job().opening.empty()}).add_bytes(job().carry.opening.data(), record_.bytes);
    return aligned;
  }

  /// This and `scan_piece` return whether a signed sum has overflowed.
  bool scan_lines(Part part) {
    const Partition& lines = *job().lines;
    const std::uint64_t first = lines.lines_before(part.first);
    const std::uint64_t end = lines.lines_before(part.end());
    if (first == end) return false;
    const std::uint64_t read_end = std::min(lines.start(end), part.end() + job().longest);
    KernelCall& call = kernel(2, "scan_lines");
    start_arguments(call, {part.first, read_end - part.first});
    const std::uint64_t each = tasks_per_item(end - first, 64);
    const std::size_t group = group_size(call, 32);
    const bool checks = !job().signed_sums.empty();
    const Memory* flag = checks ? zeroed(0, 4) : scratch(0, 4);
    call.add(lines.longest).add(first).add(end).add(each).add(job().longest).add(flag);
    call.launch(divide_up(end - first, each * group), group);
    const Partial word = fetch(flag, checks ? 4 : 0);
    return checks && is_set(word.data());
  }

  bool scan_piece(Part part) {
    const auto span = static_cast<cl_uint>(rows_ * row_size);
    const auto tiles = static_cast<cl_uint>(divide_up(part.count, span));
    const std::size_t descriptor_bytes = 4 * divide_up(record_.bytes, 2);
    const Memory* status = zeroed(
        0, header_bytes + 4 * std::size_t{tiles} + descriptor_bytes * (3 + tiles + tiles / 8));
    const Memory* edges = scratch(1, record_.bytes * tiles);
    KernelCall& call = kernel(0, "scan");
    const bool aligned = start_arguments(call, {job().origin + part.first, part.count});
    call.add(status).add(edges).add(tiles).add(ScanSpec::spin_limit);
    call.add_bytes(base().data(), record_.bytes).add(cl_uint{!job().carry.blocks.empty()});
    // The total of all elements is no result of an exclusive scan.
    call.add(job().origin + std::min(part.end(), job().count - (job().opening.empty() ? 0 : 1)));
    call.add(job().origin);
    const cl_uint kept = call.arguments();
    Partial header;
    bool overflowed = false;
    for (int launches = 0; header.empty() || header[0] != 0; ++launches) {
      if (launches == most_launches)
        fail<DeviceError>({"a scan makes no progress on \"", device_.name(), "\""});
      if (launches != 0) zero(status, header_bytes);
      enqueue(call.begin(kept), tiles, aligned);
      header = fetch(status, header_bytes + 2 * record_.bytes);
      overflowed = overflowed || is_set(&header[overflow_byte]);
    }
    if (!job().opening.empty()) {
      KernelCall& filling = kernel(1, "fill_edges").begin().add(job().origin + part.first);
      add_outputs(filling);
      filling.add_bytes(job().carry.opening.data(), record_.bytes).add(edges).add(tiles).add(span);
      launch_items(filling, tiles, 64);
      fetch(nullptr, 0);
      job().carry.opening = header.substr(header_bytes + record_.bytes);
    }
    if (part.end() != job().count) push(part.count, &header[header_bytes]);
    return overflowed;
  }

  /// The blocks before the next piece, joined from the left.
  [[nodiscard]] std::string base() const {
    std::string record(record_.bytes, '\0');
    const auto& blocks = job().carry.blocks;
    if (!blocks.empty()) record_.from_row(record.data(), blocks.back().prefix.data());
    return record;
  }

  void push(std::uint64_t count, const char* record) const {
    Partial row(job().row_bytes(), '\0');
    record_.to_row(row.data(), record);
    push_block(job().carry.blocks, count, std::move(row), MergeBatch(job().states));
  }

  Record record_;
};

CLFOLD_END
