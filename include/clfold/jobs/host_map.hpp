// A job's map as the host computes it, which each kind of job builds on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "clfold/inputs/binding.hpp"
#include "clfold/ir/interpreter.hpp"
#include "clfold/jobs/choose_team.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/jobs/lines/partition.hpp"

namespace clfold::detail {

class HostMap : public Runner {
 public:
  /// Counts of 32 bits then suffice.
  [[nodiscard]] std::uint64_t capacity() const override { return 1U << 31U; }

  inline Partial run(Part part) final;

 protected:
  /// A map that asks for an element's place in its line needs the `lines`.
  HostMap(const Job& job, const HostContext& host, const Partition* lines = nullptr)
      : job_(job),
        host_(host),
        sharing_(lines == nullptr ? sharing_for(job) : Sharing::alone),
        rows_(std::min(divide_up(job.count * job.weight, row_size), rows_for(job.map))),
        map_(job.map.written_out(derived_, sharing_), job.map, static_cast<std::size_t>(rows_)),
        lines_(lines) {
    map_.poll = host.poll;
    for (std::size_t i = 0; i < job.map.arrays.size(); ++i) {
      const Array& array = job.map.arrays[i];
      if (array.memory != nullptr) map_.locate(i, first_byte_of(array, host.device), array.origin);
      is_spread_ = is_spread_ || array.seam != nullptr;
    }
  }

  /// For a job that keeps the outputs of each element in a piece.
  [[nodiscard]] std::uint64_t most_kept() const {
    constexpr std::uint64_t bytes = 16U << 20U;
    return std::max(bytes / std::max(output_bytes(job_.map), 1U), row_size);
  }

  [[nodiscard]] std::size_t field_size(std::size_t i) const {
    return size_of(job_.map[job_.map.outputs[i]].type);
  }

  /// Copies the states of `count` lanes from `first` on into `rows` of states, from place `at` on.
  void store_states(char* rows, std::uint64_t at, std::size_t first, std::size_t count) const {
    for (const std::size_t end = first + count; first < end;) {
      const std::size_t lanes = std::min<std::size_t>(row_size - at % row_size, end - first);
      char* field = rows + at / row_size * row_bytes_;
      for (std::size_t i = 0; i < job_.map.outputs.size(); field += row_size * field_size(i++))
        map_.get_lanes(i, field_size(i), first, field + at % row_size * field_size(i), lanes);
      at += lanes;
      first += lanes;
    }
  }

  /// The partial for one of the job's results.
  virtual Partial compute(Part part) = 0;

  /// Calls `use(elements)` once `map_` has the outputs of each few rows of `part`. That starts on a
  /// row, unless the source is `InLines`.
  template <class Use>
  void for_each_block(Part part, const Use& use) {
    for (std::size_t i = 0; is_spread_ && i < job_.map.arrays.size(); ++i) {
      const Array& array = holder_of(&job_.map.arrays[i], part);
      map_.locate(i, first_byte_of(array, host_.device), array.origin);
    }
    for (std::uint64_t first = part.first; first < part.end(); first += rows_ * row_size) {
      const Part elements{first, std::min(rows_ * row_size, part.end() - first)};
      sharing_ == Sharing::team ? run_by_teams(elements) : run_side_by_side(elements);
      use(elements);
    }
  }

  const Job& job_;
  const HostContext& host_;
  const std::size_t row_bytes_ = row_size * output_bytes(job_.map);
  const Sharing sharing_;
  const std::uint64_t rows_;
  Graph derived_;
  Interpreter map_;

 private:
  /// More rows spare the interpreter steps, as long as its slots stay in the cache.
  static std::uint64_t rows_for(const Graph& map) {
    constexpr std::size_t large_arrays = 1024;
    // All lanes wait for the one whose loop is longest.
    return map.private_bytes > large_arrays ? 1 : map.has_uneven_loop ? 4 : 8;
  }

  /// A row of lanes can hold all of so few elements, or be the team of each in turn.
  static Sharing sharing_for(const Job& job) {
    const bool fits_row = job.count * job.weight < row_size;
    return fits_row && teams_are_quicker(job, row_size, 2) ? Sharing::team : Sharing::alone;
  }

  void run_side_by_side(Part elements) {
    for (const Step& input : map_.inputs()) set(input, elements);
    map_.run(elements);
    if (map_.has_faulted()) throw_fault(job_, host_.device, true, elements, result_);
  }

  /// Leaves the outputs as `run_side_by_side` does.
  void run_by_teams(Part elements) {
    constexpr std::size_t pitch = row_size * sizeof(std::uint64_t);
    const std::size_t outputs = job_.map.outputs.size();
    const auto held = [&](std::size_t i) { return std::max<std::size_t>(field_size(i), 4); };
    std::string kept(outputs * pitch, '\0');
    for (std::size_t k = 0; k < row_size; ++k) {
      const std::uint64_t index = elements.first + k;
      if (k < elements.count) {
        for (const Step& input : map_.inputs()) {
          set_row(input, 0, {index - index % row_size, row_size});
          if (input.data == own_lane_input) map_.spread(input.to, Type::u32, index % row_size);
        }
        map_.run({index, 1});
        if (map_.has_faulted()) throw_fault(job_, host_.device, true, elements, result_);
      }
      for (std::size_t i = 0; i < outputs; ++i)
        std::memcpy(&kept[i * pitch + k * held(i)], map_.output(i), held(i));
    }
    for (std::size_t i = 0; i < outputs; ++i)
      std::memcpy(map_.output(i), &kept[i * pitch], row_size * held(i));
  }

  void set(const Step& input, Part elements) const {
    if (input.code != Code::input) {
      const std::uint64_t replicates = job_.map.sweep.replicates;
      const std::uint64_t number =
          input.code == Code::replicate ? result_ % replicates : result_ / replicates;
      std::fill_n(reinterpret_cast<std::uint64_t*>(map_.slot(input.to)), rows_ * row_size, number);
    } else if (input.data == line_start_input) {
      set_line_starts(reinterpret_cast<std::uint64_t*>(map_.slot(input.to)), elements);
    } else {
      for (std::uint64_t first = 0; first < elements.count; first += row_size)
        set_row(input, first, {elements.first + first, std::min(elements.count - first, row_size)});
    }
  }

  /// The parts of a `Position`, and the lanes that only repeat the last element.
  void set_row(const Step& input, std::uint64_t first_lane, Part row) const {
    auto* narrow = reinterpret_cast<std::uint32_t*>(map_.slot(input.to)) + first_lane;
    const std::uint64_t in_block = row.first % row_size == 0 ? row.first % 256 : 0;
    const auto last = static_cast<std::uint32_t>(row.count - 1);
    if (input.data == 0) {
      std::fill_n(reinterpret_cast<std::uint64_t*>(map_.slot(input.to)) + first_lane, row_size,
                  row.first - in_block);
    } else if (input.data == 1) {
      std::fill_n(narrow, row_size, static_cast<std::uint32_t>(in_block));
    } else if (input.data == repeated_lanes_input) {
      for (std::uint32_t k = 0; k < row_size; ++k) narrow[k] = k > last ? ~0U : 0U;
    } else {
      for (std::uint32_t k = 0; k < row_size; ++k) narrow[k] = std::min(k, last);
    }
  }

  void set_line_starts(std::uint64_t* lanes, Part elements) const {
    std::uint64_t line = lines_->lines_before(elements.first + 1) - 1;
    for (std::uint64_t k = 0; k < rows_ * row_size; ++k) {
      const std::uint64_t element = elements.first + std::min(k, elements.count - 1);
      while (lines_->start(line + 1) <= element) ++line;
      lanes[k] = lines_->start(line);
    }
  }

  const Partition* lines_;
  bool is_spread_ = false;  // Over ranks.
  std::uint64_t result_ = 0;
};

}  // namespace clfold::detail

CLFOLD_BEGIN_WARM

// Here for its virtual call; see core/compiled.hpp.
inline Partial HostMap::run(Part part) {
  Partial all;
  for (result_ = 0; result_ < job_.results(); ++result_) all += compute(part);
  return all;
}

CLFOLD_END

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/fault_report.hpp"
#endif
