// One finished state in memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "clfold/core/order.hpp"
#include "clfold/ir/graph.hpp"

namespace clfold::detail {

/// The map's outputs one after another, as in a struct of `units` equal structs.
struct Record {
  Record() = default;
  Record(const Graph& map, std::size_t units) {
    std::size_t widest = 1;
    for (const NodeId id : map.outputs)
      widest = std::max<std::size_t>(widest, size_of(map[id].type));
    const auto align = [&](std::size_t size) { return bytes = divide_up(bytes, size) * size; };
    for (const NodeId id : map.outputs) {
      sizes.push_back(size_of(map[id].type));
      offsets.push_back(align(sizes.back()));
      bytes += sizes.back();
      if (sizes.size() % (map.outputs.size() / units) == 0) align(widest);
    }
  }

  /// Writes the record of one lane of a row of states.
  void from_row(char* record, const char* row, std::size_t lane = 0) const {
    for (std::size_t i = 0; i < sizes.size(); row += row_size * sizes[i++]) {
      std::memcpy(record + offsets[i], row + lane * sizes[i], sizes[i]);
    }
  }

  /// Writes a record to lane 0 of a row of states.
  void to_row(char* row, const char* record) const {
    for (std::size_t i = 0; i < sizes.size(); row += row_size * sizes[i++]) {
      std::memcpy(row, record + offsets[i], sizes[i]);
    }
  }

  std::vector<std::size_t> sizes;
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

}  // namespace clfold::detail
