// Stores to the rows of a matrix, one of which belongs to each lane.
//
// Such stores lie a row apart, so each would be a write of its own to the memory. A `Pending` keeps
// them until their neighbours in the row have come.
#pragma once

#include <string>

#include "clfold/codegen/expression_writer.hpp"

CLFOLD_BEGIN_COLD

/// For one lane: the 16 bytes around an address.
inline constexpr const char* pending_in_lane = R"(typedef struct {
  $vector values;
  __global $scalar* first;
  uint filled;  // A bit for each value.
} Pending;

CLFOLD_INLINE void flush_row(Pending* pending, __global $scalar* out) {
  if (pending->filled == (1 << $count) - 1) {
    *(__global $vector*)pending->first = pending->values;
  } else if (pending->filled != 0) {
    $stores
  }
  pending->filled = 0;
}

CLFOLD_INLINE void store_in_row(Pending* pending, __global $scalar* out, const ulong start,
    const ulong column, const $scalar value) {
  __global $scalar* const to = out + start + column;
  const uint k = (uint)(size_t)to / sizeof($scalar) % $count;
  if (to - k != pending->first) flush_row(pending, out);
  pending->first = to - k;
  pending->filled |= 1 << k;
  $keeps
}

)";

/// For a CPU's vector, whose lanes all store to the same column: a few columns, which are then
/// transposed.
inline constexpr const char* pending_in_vector = R"(typedef struct {
  $whole values[$count];
  $starts starts;
  ulong first;  // Column.
  uint filled;  // A bit for each column.
} Pending;

CLFOLD_NOINLINE void write_pending(const Pending* pending, __global $scalar* out) {
  typedef $vector __attribute__((aligned(1))) Loose;
  const ulong* starts = (const ulong*)&pending->starts;
  const uint filled = pending->filled;
  out += pending->first;
  if (filled != (1 << $count) - 1) {
    for (uint rest = filled; rest != 0; rest &= rest - 1) {
      const uint k = 31 - clz(rest & -rest);
      _Pragma("unroll") for (uint lane = 0; lane < $width; ++lane)
        out[starts[lane] + k] = ((const $scalar*)&pending->values[k])[lane];
    }
    return;
  }
  for (uint part = 0; part < $width / $count; ++part) {
    $vector a[$count], b[$count];
    _Pragma("unroll") for (uint k = 0; k < $count; ++k) a[k] = ((const $vector*)&pending->values[k])[part];
    _Pragma("unroll") for (uint round = 1; round < $count; round *= 2) {
      _Pragma("unroll") for (uint k = 0; k < $count / 2; ++k) {
        b[k] = ($vector)(a[2 * k].even, a[2 * k + 1].even);
        b[k + $count / 2] = ($vector)(a[2 * k].odd, a[2 * k + 1].odd);
      }
      _Pragma("unroll") for (uint k = 0; k < $count; ++k) a[k] = b[k];
    }
    _Pragma("unroll") for (uint k = 0; k < $count; ++k) {
      __global $scalar* const to = out + starts[part * $count + k];
      __builtin_prefetch((const void*)((size_t)to + 128), 1, 3);
      *(__global Loose*)to = a[k];
    }
  }
}

CLFOLD_INLINE void flush_row(Pending* pending, __global $scalar* out) {
  if (pending->filled != 0) write_pending(pending, out);
  pending->filled = 0;
}

CLFOLD_INLINE void store_in_row(Pending* pending, __global $scalar* out, const $starts starts,
    const ulong column, const $whole value) {
  const uint k = column % $count;
  if (column - k != pending->first) {
    flush_row(pending, out);
    pending->first = column - k;
    pending->starts = starts;
  }
  pending->filled |= 1 << k;
  pending->values[k] = value;
}

)";

/// A store to a row that a `Pending` serves in these statements, or none.
inline NodeId pending_store(const ExpressionWriter& writer, Dialect dialect) {
  const Graph& graph = writer.graph();
  const bool suits = writer.widest() == 1 || (dialect == Dialect::cpu && writer.widest() >= 16);
  for (NodeId id = 0; suits && writer.has_lanes() && index_of(id) < graph.nodes.size(); ++id) {
    if (graph[id].code == Code::scatter && graph[id].name != nullptr &&
        writer.width(graph[graph[id].a].a) == writer.widest())
      return id;
  }
  return no_node;
}

/// `whole` and `starts` name the vectors of values and of indices.
inline std::string pending_definitions(Type type, int width, const std::string& whole,
                                       const std::string& starts) {
  const int size = static_cast<int>(size_of(type));
  const int count = width == 1 ? std::min(16 / size, 4) : std::min(64 / size, 16);
  std::string stores;
  std::string keeps;
  for (int k = 0; k < count; ++k) {
    append(stores, {"if (pending->filled >> ", k, " & 1) pending->first[", k,
                    "] = pending->values.s", k, ";\n"});
    append(keeps,
           {"pending->values.s", k, " = k == ", k, " ? value : pending->values.s", k, ";\n"});
  }
  return fill(width == 1 ? pending_in_lane : pending_in_vector, {},
              {{"vector", vector_name(type, count)},
               {"scalar", name_of(type)},
               {"whole", whole},
               {"starts", starts},
               {"count", count},
               {"width", width},
               {"stores", stores},
               {"keeps", keeps}});
}

/// A `scatter` whose lanes write neighbours, on a CPU. Those outside its mask keep what is there.
inline std::string store_neighbours(const ExpressionWriter& writer, NodeId id) {
  const Node& node = writer.graph()[id];
  const int lanes = writer.lanes(id);
  std::string text = fill(
      "  typedef $vector __attribute__((aligned(1))) Loose;\n"
      "  __global Loose* const to = (__global Loose*)&$first;\n",
      {{"vector", vector_name(node.type, lanes)}, {"first", writer.place(id, 0)}});
  for (int half = 0; half * lanes < writer.width(id); ++half) {
    std::string value = writer.spread(node.b, half, lanes);
    if (node.c != no_node) {
      value = cat({writer.spread(node.c, half, lanes, size_of(node.type)), " ? ", value, " : to[",
                   half, "]"});
    }
    append(text, {"  __builtin_prefetch((const void*)((size_t)(to + ", half,
                  ") + 256), 1, 2);\n  to[", half, "] = ", value, ";\n"});
  }
  return text;
}

/// The arguments that all calls start with.
inline std::string pending_arguments(const Node& store) {
  return cat({"&pending, (__global ", name_of(store.type), "*)array", store.data});
}

CLFOLD_END
