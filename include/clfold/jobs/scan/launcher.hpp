// What both shapes of a scan share: its launches, and the totals that go from piece to piece.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/codegen/record.hpp"
#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/scan/carry.hpp"
#include "clfold/jobs/scan/spec.hpp"
#include "clfold/jobs/scan/text.hpp"
#include "clfold/op/signed_sum.hpp"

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
  static constexpr cl_uint most_launches = 6;  // Each completes one more level of `status`.
  static constexpr std::size_t opening_slot = 5;
  static constexpr std::size_t earlier_slot = 6;
  static constexpr std::size_t header_bytes = 16;
  static constexpr std::size_t overflow_byte = 8;  // Of the word `OVERFLOWED` in the header.

  struct Piece {
    std::uint64_t first = 0;
    cl_uint tiles = 0;
    cl_uint mark = 0;
    cl_uint arguments = 0;  // Of `scan`, before the mark.
    bool is_aligned = false;
    const Memory* status = nullptr;
    const Memory* report = nullptr;
    const Memory* edges = nullptr;
  };

  Partial launch(Part part) final {
    prepare_carry(job(), part);
    const bool overflowed = job().longest != 0 ? scan_lines(part) : scan_piece(part);
    return overflowed ? "overflow" : "";
  }

  static bool is_set(const char* word) { return std::string_view(word, 4) != Partial(4, '\0'); }

  void add_outputs(KernelCall& call) const {
    for (const Destination& output : job().outputs) call.add(output.memory).add(output.offset);
  }

  /// Adds a `Given`, for which it may take a slot of scratch memory.
  KernelCall& add_total(KernelCall& call, const std::string& total, std::size_t slot) {
    if (!has_totals_in_memory(job().map, layout_, device_.info()))
      return call.add_bytes(total.data(), record_.bytes);
    const Memory* memory = scratch(slot, record_.bytes);
    write(device_, *memory, 0, record_.bytes, total.data());
    return call.add(memory);
  }

  bool start_arguments(KernelCall& call, Part read) {
    const bool aligned = bind(call, read);
    add_outputs(call);
    add_total(call.add(cl_uint{!job().opening.empty()}), job().carry.opening, opening_slot);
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
    const Memory* flag = checks ? zeroed_result(0, 4) : scratch(0, 4);
    call.add(lines.longest).add(first).add(end).add(each).add(job().longest).add(flag);
    call.launch(divide_up(end - first, each * group), group);
    const Partial word = fetch(flag, checks ? 4 : 0);
    return checks && is_set(word.data());
  }

  bool scan_piece(Part part) {
    const Piece piece = prepare(part);
    if (is_enqueued()) {
      scan_later(piece);
      return false;
    }
    for (cl_uint launches = 0; launches < most_launches; ++launches) {
      launch_once(piece, launches);
      const Partial report = fetch(piece.report, report_bytes());
      if (is_set(report.data())) continue;
      if (!job().opening.empty()) job().carry.opening = report.substr(header_bytes + record_.bytes);
      if (part.end() != job().count) push(part.count, &report[header_bytes]);
      return is_set(&report[overflow_byte]);
    }
    fail_to_progress(device_);
  }

  /// The host will not be there to launch again, so this enqueues all launches that may be needed.
  void scan_later(const Piece& piece) {
    const auto levels = static_cast<cl_uint>(divide_up(std::bit_width(piece.tiles - 1), 5));
    for (cl_uint launches = 0; launches <= (is_patient() ? 0 : levels); ++launches)
      launch_once(piece, launches);
    fetch_later(piece.report, header_bytes, [device = device_, type = job().type](Partial& report) {
      if (is_set(report.data())) fail_to_progress(device);
      if (is_set(&report[overflow_byte])) refuse_sum(type, {"a running sum"});
    });
  }

  /// Whether a tile should wait for about a minute; see `groups_in_order` in runtime/quirks.hpp.
  [[nodiscard]] bool is_patient() const { return is_enqueued() && layout_.dialect == Dialect::ptx; }

  [[noreturn]] static void fail_to_progress(const Device& device) {
    fail<DeviceError>({"a scan makes no progress on \"", device.name(), "\""});
  }

  [[nodiscard]] std::size_t report_bytes() const { return header_bytes + 2 * record_.bytes; }

  /// Sets the arguments that all launches have.
  Piece prepare(Part part) {
    Piece piece{.first = job().origin + part.first,
                .tiles = static_cast<cl_uint>(divide_up(part.count, rows_ * row_size))};
    piece.status = marked(look_back_bytes(piece.tiles, record_.bytes), piece.mark);
    piece.report = zeroed_result(0, report_bytes());
    piece.edges = scratch(1, record_.bytes * piece.tiles);
    KernelCall& call = kernel(0, "scan");
    piece.is_aligned = start_arguments(call, {piece.first, part.count});
    call.add(piece.status).add(piece.report).add(piece.edges).add(piece.tiles);
    call.add(is_patient() ? cl_uint{1} << 27U : ScanSpec::spin_limit);
    add_total(call, base(), earlier_slot).add(cl_uint{!job().carry.blocks.empty()});
    // The total of all elements is no result of an exclusive scan.
    call.add(job().origin + std::min(part.end(), job().count - (job().opening.empty() ? 0 : 1)));
    piece.arguments = call.add(job().origin).arguments();
    return piece;
  }

  void launch_once(const Piece& piece, cl_uint launches) {
    if (launches != 0) zero(piece.report, overflow_byte);
    const cl_uint mark = piece.mark + launches;
    enqueue(kernel(0, "scan").begin(piece.arguments).add(mark), piece.tiles, piece.is_aligned);
    if (job().opening.empty()) return;
    KernelCall& filling = kernel(1, "fill_edges").begin().add(piece.first);
    add_outputs(filling);
    add_total(filling, job().carry.opening, opening_slot).add(piece.edges).add(piece.tiles);
    filling.add(static_cast<cl_uint>(rows_ * row_size)).add(piece.status).add(mark);
    launch_items(filling, piece.tiles, 64);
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
