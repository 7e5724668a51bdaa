// What shapes a program's text, besides its graphs. Sizes and parameter values have no say in it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/codegen/dialect.hpp"
#include "clfold/core/order.hpp"
#include "clfold/ir/graph.hpp"

namespace clfold::detail {

/// What a kernel's `Pending` keeps; see row_store.hpp.
enum class Gathering : unsigned { nothing, rows_in_vector, rows_in_group, columns_in_group };

/// Who computes each element in a kernel before the job's own; see team_stage.hpp.
struct TeamShape {
  unsigned members = 0;  // 1, 32 or 256, or 0 if there is no such kernel.
  unsigned width = 1;    // The elements that a GPU's team takes at once.
};

/// Has no padding, so that its bytes can be a key.
struct Layout {
  Dialect dialect = Dialect::generic;
  Rounding rounding = Rounding::driver;
  bool gpu = false;           // `Shape::gpu`.
  bool lines = false;         // Tiles start anywhere in a line; see jobs/lines/text.hpp.
  bool stoppable = false;     // The kernels watch a `StopFlag`.
  bool in_registers = false;  // The stack of partial results is.
  bool out_of_line = false;   // States are too large to inline the functions that handle them.
  bool tallies = false;       // The map adds to keys; see jobs/tally/text.hpp.
  unsigned nominal = 1;       // The program's N.
  unsigned width = 1;         // Lanes in one work-item's vector.
  unsigned unroll = 1;        // Rows in a block.
  unsigned levels = 1;        // A work-item takes up to 2^(levels - 1) rows.
  unsigned batch = 1;         // Tiles that go through an uneven loop together; see batch.hpp.
  unsigned stage_batch = 1;   // The same for the first stage of a sweep.
  unsigned units = 1;         // A state is this many equal parts, which loops go over.
  TeamShape team{};
  Gathering gathers = Gathering::nothing;

  /// Vectors in a row.
  [[nodiscard]] std::size_t parts() const { return row_size / width; }
  /// The work-items that lie side by side across a row.
  [[nodiscard]] std::size_t items_per_row() const { return gpu ? parts() : 1; }
  [[nodiscard]] std::uint64_t most_rows() const { return std::uint64_t{1} << (levels - 1); }
};

/// Whether the map's numbers travel together in a buffer, and are not a kernel argument each.
inline bool has_numbers_in_buffer(const Graph& map) {
  constexpr std::size_t most_direct = 48;
  // Of the 1 KiB of arguments that every device takes, in words. The job's own need the rest.
  constexpr std::size_t room = 92;
  constexpr std::size_t most_scanned = 24;  // Each of a scan's outputs is an array.
  // A sweep's stages must agree, though they differ in their outputs.
  const std::size_t outputs = map.sweep.results != 0 ? 0 : map.outputs.size();
  std::size_t words = map.parameters.size() + 2 * std::min(outputs, most_scanned);
  for (const Array& array : map.arrays) words += array.is_sparse ? 3 : 2;
  return map.parameters.size() > most_direct || (words > room && map.parameters.size() > 1);
}

/// A compiler's time grows faster than the code that is inlined into one function, so in a graph of
/// more operations the library's functions are called.
inline constexpr double inlining_budget = 4000;

/// Of a graph of so many operations, a kernel can have further copies at little cost to its build.
inline constexpr double light_map = 100;

/// The bytes that the graph's outputs take for one element.
inline unsigned output_bytes(const Graph& graph) {
  unsigned bytes = 0;
  for (const NodeId id : graph.outputs) bytes += size_of(graph[id].type);
  return bytes;
}

/// The local memory for one work-item's state. A struct of mixed fields is padded, at worst to 8
/// bytes a lane.
inline std::size_t local_state_bytes(const Graph& graph, std::size_t width) {
  return 8 * graph.outputs.size() * width;
}

/// The size of the widest element that is read from the source, up to 16, or 0 for a generated one.
inline unsigned widest_load(const Graph& graph) {
  unsigned widest = 0;
  for (const Array& array : graph.arrays) {
    if (!array.is_table)
      widest = std::max(widest, static_cast<unsigned>(std::bit_ceil(std::min<std::uint64_t>(
                                    array.stride * size_of(array.type), 16))));
  }
  return widest;
}

}  // namespace clfold::detail
