// A scan in the canonical order, on the host.
//
// The team scans each row by itself, one thread joins the rows' totals, and the team then joins to
// each row what precedes it. A tile has 32 rows as its lanes, so that each merge is a whole vector.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/scan/carry.hpp"
#include "clfold/jobs/scan/job.hpp"
#include "clfold/trace/value.hpp"

namespace clfold::detail {

struct ScanTile {
  /// Up to 32 elements of one line.
  struct Row {
    Part elements;
    bool opens_line;
    bool ends_line;
  };

  std::vector<Row> rows;  // They follow each other in the source.
  std::uint64_t longest = 0;
  Partial states;  // A row of states for each place in those rows.
  Partial bases;   // What precedes each row in its line.
};

/// What one thread does to tiles.
class TileScanner final : public HostMap {
 public:
  TileScanner(const ScanSpec& job, const HostContext& host)
      : HostMap(job, host, job.lines), scan_(job), record_(job.map, 1), merge_(job.states) {}

  [[nodiscard]] std::uint64_t capacity() const override { return most_kept() / 4; }
  [[nodiscard]] const MergeBatch& merge() const { return merge_; }

  void scan_rows(ScanTile& tile) {
    const std::uint64_t first = tile.rows[0].elements.first;
    const Part all{first, tile.rows.back().elements.end() - first};
    mapped_.resize(divide_up(all.count, row_size) * row_bytes_);
    for_each_block(all, [&](Part elements) {
      store_states(mapped_.data(), elements.first - first, 0, elements.count);
    });
    tile.states.resize(tile.longest * row_bytes_);
    for (std::size_t lane = 0; lane < tile.rows.size(); ++lane) {
      const Part row = tile.rows[lane].elements;
      // Idle places repeat the last state, since a merge may divide by them, or loop.
      for (std::uint64_t k = 0; k < tile.longest; ++k) {
        const std::uint64_t at = row.first - first + std::min(k, row.count - 1);
        copy_state(place(tile, k), lane, &mapped_[at / row_size * row_bytes_], at % row_size);
      }
    }
    for (std::uint64_t size = 1; size < tile.longest; size *= 2, merge_.finish()) {
      for (std::uint64_t k = size; k < tile.longest; k = (k + 1) | size)
        merge_.add_to_right(place(tile, (k & ~(size - 1)) - 1), place(tile, k), 0,
                            tile.rows.size());
    }
  }

  /// Notes what precedes each row, and takes the row in.
  void carry_through(ScanTile& tile, std::vector<ScanCarry::Block>& blocks) const {
    tile.bases.resize(row_bytes_);
    for (std::size_t lane = 0; lane < tile.rows.size(); ++lane) {
      const ScanTile::Row& row = tile.rows[lane];
      if (row.opens_line) blocks.clear();
      if (!row.opens_line) copy_state(tile.bases.data(), lane, blocks.back().prefix.data(), 0);
      if (row.ends_line) continue;
      Partial total(row_bytes_, '\0');
      copy_state(total.data(), 0, place(tile, row_size - 1), lane);
      push_block(blocks, row_size, std::move(total), merge_);
    }
  }

  /// Returns whether a signed sum has overflowed. An exclusive scan stores nothing at `end`.
  bool finish(ScanTile& tile, std::uint64_t end) const {
    for (std::size_t first = 0, lane = 0; lane <= tile.rows.size(); ++lane) {
      if (lane < tile.rows.size() && !tile.rows[lane].opens_line) continue;
      for (std::uint64_t k = 0; first < lane && k < tile.longest; ++k)
        merge_.add_to_right(tile.bases.data(), place(tile, k), first, lane - first);
      first = lane + 1;
    }
    merge_.finish();
    bool overflowed = false;
    for (std::size_t i = 0, at = 0; i < record_.sizes.size(); at += row_size * record_.sizes[i++])
      overflowed = store_field(tile, i, at, end) || overflowed;
    return overflowed;
  }

  /// The `Record` of the tile's last prefix.
  void last_of(ScanTile& tile, std::string& record) const {
    record_.from_row(record.data(), place(tile, tile.rows.back().elements.count - 1),
                     tile.rows.size() - 1);
  }

  void store_record(const std::string& record, std::uint64_t element) const {
    for (std::size_t i = 0; i < record_.sizes.size(); ++i)
      store(i, output_of(i), element, bits_at(&record[record_.offsets[i]], i));
  }

 private:
  Partial compute(Part /*part*/) override { return {}; }

  [[nodiscard]] char* place(ScanTile& tile, std::uint64_t k) const {
    return &tile.states[k * row_bytes_];
  }

  void copy_state(char* to, std::size_t to_lane, const char* from, std::size_t lane) const {
    for (const std::size_t size : record_.sizes) {
      Interpreter::copy_lanes(to + to_lane * size, from + lane * size, size);
      to += row_size * size;
      from += row_size * size;
    }
  }

  [[nodiscard]] std::uint64_t bits_at(const char* at, std::size_t field) const {
    std::uint64_t bits = 0;
    Interpreter::copy_lanes(reinterpret_cast<char*>(&bits), at, record_.sizes[field]);
    return bits;
  }

  [[nodiscard]] char* output_of(std::size_t field) const {
    const Destination& to = scan_.outputs[field];
    return reach(host_.device, *to.memory) + to.offset * record_.sizes[field];
  }

  void store(std::size_t field, char* output, std::uint64_t element, std::uint64_t bits) const {
    const Type type = job_.map[job_.map.outputs[field]].type;
    if (type == Type::f32) bits = to_bits(with_quiet_nan(from_bits<float>(bits)));
    if (type == Type::f64) bits = to_bits(with_quiet_nan(from_bits<double>(bits)));
    const std::size_t size = record_.sizes[field];
    Interpreter::copy_lanes(output + element * size, reinterpret_cast<const char*>(&bits), size);
  }

  /// The field starts `at` that byte of a row of states. See overflow.hpp for the check.
  bool store_field(ScanTile& tile, std::size_t field, std::size_t at, std::uint64_t end) const {
    const std::size_t size = record_.sizes[field];
    const std::uint64_t shift = scan_.opening.empty() ? 0 : 1;
    char* output = output_of(field);
    std::uint64_t flipped = 0;
    for (std::size_t lane = 0; lane < tile.rows.size(); ++lane, at += size) {
      const auto& [elements, opens_line, ends_line] = tile.rows[lane];
      if (opens_line && shift != 0)
        store(field, output, elements.first,
              bits_at(&scan_.opening[record_.offsets[field]], field));
      std::uint64_t before = opens_line ? 0 : bits_at(&tile.bases[at], field);
      for (std::uint64_t k = 0; k + (ends_line ? shift : 0) < elements.count; ++k) {
        const std::uint64_t bits = bits_at(place(tile, k) + at, field);
        flipped |= (before ^ bits) & ((bits - before) ^ bits);
        before = bits;
        if (elements.first + k + shift < end)
          store(field, output, elements.first + k + shift, bits);
      }
    }
    const std::vector<std::size_t>& checked = scan_.signed_sums;
    return (flipped >> (8 * size - 1) & 1U) != 0 &&
           std::find(checked.begin(), checked.end(), field) != checked.end();
  }

  const ScanSpec& scan_;
  Record record_;
  MergeBatch merge_;
  Partial mapped_;  // A tile's states in the source's order.
};

class HostScan final : public Runner {
 public:
  HostScan(const ScanSpec& job, const HostContext& host) : job_(job), host_(host) {
    scanners_.push_back(std::make_unique<TileScanner>(job, host));
  }

  [[nodiscard]] std::uint64_t capacity() const override { return scanners_[0]->capacity(); }

  Partial run(Part part) override {
    prepare_carry(job_, part);
    cut_tiles(part);
    if (tiles_.empty()) return {};
    on_team([](TileScanner& scanner, ScanTile& tile) { scanner.scan_rows(tile); });
    // The source has been read, and nothing below is interrupted.
    const TileScanner& first = *scanners_[0];
    for (ScanTile& tile : tiles_) first.carry_through(tile, job_.carry.blocks);
    const std::uint64_t end = tiles_.back().rows.back().elements.end();
    std::atomic<bool> overflowed = false;
    on_team([&](const TileScanner& scanner, ScanTile& tile) {
      if (scanner.finish(tile, end)) overflowed = true;
    });
    if (!job_.opening.empty() && job_.longest == 0) {
      first.store_record(job_.carry.opening, job_.origin + part.first);
      first.last_of(tiles_.back(), job_.carry.opening);
    }
    return overflowed ? "overflow" : "";
  }

 private:
  void cut_tiles(Part part) {
    tiles_.clear();
    if (job_.longest == 0) {
      add_rows({job_.origin, job_.count}, part);
      return;
    }
    const Partition& lines = *job_.lines;
    const std::uint64_t end = lines.lines_before(part.end());
    for (std::uint64_t line = lines.lines_before(part.first); line < end; ++line) {
      const std::uint64_t length = lines.length(line);
      if (length <= job_.longest) add_rows({lines.start(line), length}, {0, length});
    }
  }

  /// Of a `part` of the line.
  void add_rows(Part line, Part part) {
    for (std::uint64_t at = part.first; at < part.end(); at += row_size) {
      const Part row{line.first + at, std::min(part.end() - at, row_size)};
      if (tiles_.empty() || tiles_.back().rows.size() == row_size ||
          tiles_.back().rows.back().elements.end() != row.first)
        tiles_.emplace_back();
      tiles_.back().rows.push_back({row, at == 0, row.end() == line.end()});
      tiles_.back().longest = std::max(tiles_.back().longest, row.count);
    }
  }

  template <class Work>
  void on_team(const Work& work) {
    scanners_.resize(std::max<std::size_t>(scanners_.size(), host_.plan->members));
    Team::shared().run(tiles_.size(), *host_.plan, [&](std::size_t tile, unsigned member) {
      if (!scanners_[member]) scanners_[member] = std::make_unique<TileScanner>(job_, host_);
      work(*scanners_[member], tiles_[tile]);
    });
  }

  const ScanSpec& job_;
  const HostContext& host_;
  std::vector<std::unique_ptr<TileScanner>> scanners_;  // For each member of the team.
  std::vector<ScanTile> tiles_;
};

CLFOLD_FUNCTION Owned<Runner> ScanJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostScan(*this, host));
}

}  // namespace clfold::detail
