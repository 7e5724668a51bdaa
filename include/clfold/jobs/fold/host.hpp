// A reduction in the canonical order, on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "clfold/jobs/fold/job.hpp"
#include "clfold/jobs/host_map.hpp"

namespace clfold::detail {

class HostFold final : public HostMap {
 public:
  explicit HostFold(const FoldJob& job) : HostMap(job), fold_(job), row_bytes_(job.row_bytes()) {
    bool interprets = job.join_eight == nullptr && job.count > 4 * row_size;
    std::size_t offset = 0;
    for (const NodeId id : job.map.outputs) {
      fields_.push_back({offset, size_of(job.map[id].type)});
      offset += row_size * fields_.back().size;
      interprets = interprets && fields_.back().size >= 4;
    }
    for (const Node& node : job.merge.nodes) interprets = interprets && node.code != Code::driver;
    if (interprets) merge_ = std::make_unique<Interpreter>(job.merge, job.merge, most_rows);
  }

 private:
  struct Field {
    std::size_t offset;  // In a row of states.
    std::size_t size;
  };

  Partial compute(Part part) override {
    const auto rows = static_cast<std::size_t>(divide_up(part.count, row_size));
    states_.resize(rows * row_bytes_);
    if (fold_.join_eight != nullptr && rows_ == 8 && part.count % 256 == 0 && fields_[0].size >= 4)
      return in_eights(part);
    for_each_block(part, [&](Part elements) {
      for (std::size_t first = 0; first < elements.count; first += row_size)
        store(map_, first,
              static_cast<std::size_t>((elements.first - part.first + first) / row_size));
    });
    if (!merge_) fold_.join_rows(states_.data(), part.count, row_size);
    for (std::size_t step = 1; merge_ && step < rows; step *= 2) join_level(step, part.count);
    return states_.substr(0, row_bytes_);
  }

  /// Spares a cheap map the copies.
  Partial in_eights(Part part) {
    char* row = states_.data();
    for_each_block(part, [&](Part /*elements*/) {
      for (std::size_t i = 0; i < fields_.size(); ++i)
        fold_.join_eight(map_.output(i), row + fields_[i].offset);
      row += row_bytes_;
    });
    fold_.join_rows(states_.data(), part.count, 256);
    return states_.substr(0, row_bytes_);
  }

  /// Copies the row of outputs that starts at lane `first`.
  void store(const Interpreter& from, std::size_t first, std::size_t row) {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const auto [offset, size] = fields_[i];
      char* to = &states_[row * row_bytes_ + offset];
      if (size >= 4) std::memcpy(to, from.output(i) + first * size, row_size * size);
      for (std::size_t k = 0; size < 4 && k < row_size; ++k)
        std::memcpy(to + k * size, from.output(i) + 4 * (first + k), size);
    }
  }

  /// Joins the rows that are `step` apart, several pairs at once.
  void join_level(std::size_t step, std::uint64_t elements) {
    const auto whole = static_cast<std::size_t>(elements / row_size);
    std::size_t left = 0;
    while (left + step < whole) {
      const std::size_t pairs =
          std::min<std::size_t>((whole - left + step - 1) / (2 * step), most_rows);
      for (const Step& input : merge_->inputs()) {
        const auto [offset, size] = fields_[input.data % fields_.size()];
        for (std::size_t pair = 0; pair < pairs; ++pair) {
          const std::size_t row = left + (2 * pair + input.data / fields_.size()) * step;
          std::memcpy(merge_->slot(input.to) + pair * row_size * size,
                      &states_[row * row_bytes_ + offset], row_size * size);
        }
      }
      merge_->run({0, pairs * row_size});
      for (std::size_t pair = 0; pair < pairs; ++pair, left += 2 * step)
        store(*merge_, pair * row_size, left);
    }
    if (left + step == whole && elements % row_size != 0)
      fold_.merge_lanes(&states_[left * row_bytes_], 0, &states_[whole * row_bytes_], 0,
                        elements % row_size);
  }

  const FoldJob& fold_;
  std::size_t row_bytes_;
  std::vector<Field> fields_;
  std::unique_ptr<Interpreter> merge_;
  Partial states_;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> FoldJob::prepare_on_host() const {
  return std::unique_ptr<Runner>(new HostFold(*this));
}

}  // namespace clfold::detail
