// Interprets an operation's merge on many pairs of states at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "clfold/ir/interpreter.hpp"

namespace clfold::detail {

/// Gathers pairs of states into the interpreter's lanes, and merges them all at once. It knows one
/// unit of a state, so that a state of many outputs needs no more steps than one of a single.
class MergeEvaluator {
 public:
  // NOLINTNEXTLINE(modernize-pass-by-value): a graph is copied only explicitly.
  MergeEvaluator(const Graph& merge, std::size_t units)
      : merge_(merge), units_(units), interpreter_(first_unit(), merge_, capacity / row_size) {
    for (std::size_t i = 0; i < fields_; ++i)
      offsets_.push_back(offsets_.back() + row_size * size_of(merge_[merge_.outputs[i]].type));
  }

  [[nodiscard]] bool serves(const Graph& other, std::size_t units) const {
    return units_ == units && merge_.outputs == other.outputs &&
           merge_.arguments == other.arguments && merge_.nodes.size() == other.nodes.size() &&
           std::memcmp(merge_.nodes.data(), other.nodes.data(),
                       other.nodes.size() * sizeof(Node)) == 0;
  }

  [[nodiscard]] std::size_t unit_bytes() const { return offsets_.back(); }

  [[nodiscard]] bool is_idle() const { return filled_ == 0; }

  void add(const char* left, std::size_t left_lane, const char* right, std::size_t right_lane,
           std::size_t lanes, char* to, std::size_t to_lane) {
    if (filled_ + lanes > capacity) run();
    for (const Step& input : interpreter_.inputs()) {
      const bool is_left = input.data < all_fields_;
      const std::size_t field = is_left ? input.data : input.data - all_fields_;
      const char* from = (is_left ? left : right) + offsets_[field];
      interpreter_.set_lanes(
          input, filled_, from + (is_left ? left_lane : right_lane) * size_of(input.type), lanes);
    }
    pending_[pending_count_++] = {to, to_lane, lanes};
    filled_ += lanes;
  }

  void run() {
    if (filled_ == 0) return;
    // Idle lanes are computed too, so they must hold states: a merge may divide by them, or loop.
    for (used_ = std::max(used_, filled_); used_ % row_size != 0; ++used_) {
      for (const Step& input : interpreter_.inputs())
        interpreter_.set_lanes(input, used_, interpreter_.slot(input.to), 1);
    }
    interpreter_.run({0, filled_});
    for (std::size_t field = 0; field < fields_; ++field) {
      const std::size_t size = (offsets_[field + 1] - offsets_[field]) / row_size;
      for (std::size_t i = 0, first = 0; i < pending_count_; first += pending_[i++].lanes) {
        const auto& [row, lane, lanes] = pending_[i];
        interpreter_.get_lanes(field, size, first, row + offsets_[field] + lane * size, lanes);
      }
    }
    filled_ = pending_count_ = 0;
  }

 private:
  static constexpr std::size_t capacity = 4 * row_size;

  struct Result {
    char* row;
    std::size_t lane;
    std::size_t lanes;
  };

  const Graph& first_unit() {
    Graph made;
    unit_ = Graph(merge_.written_out(made));
    unit_.outputs.resize(fields_);
    return unit_;
  }

  Graph merge_;
  std::size_t units_;
  std::size_t all_fields_ = merge_.outputs.size();
  std::size_t fields_ = all_fields_ / units_;
  Graph unit_;
  Interpreter interpreter_;
  std::vector<std::size_t> offsets_{0};  // Of each field in a row, and of their end.
  std::array<Result, capacity> pending_;
  std::size_t pending_count_ = 0;
  std::size_t filled_ = 0;
  std::size_t used_ = 0;  // The lanes that have ever been filled.
};

}  // namespace clfold::detail
