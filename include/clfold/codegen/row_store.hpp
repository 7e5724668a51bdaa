// Writes the statements of `scatter` nodes.
//
// Where each lane has a row of a matrix, their stores lie a row apart, and each would be a write of
// its own to the memory. While all lanes store to the same column, a `Pending` keeps their values
// until the neighbours in the row have come. On a GPU, one also aligns the stores to columns.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/layout.hpp"
#include "clfold/codegen/row_text.hpp"
#include "clfold/codegen/unit_stride.hpp"

CLFOLD_BEGIN_COLD

/// A statement for each lane of a `scatter` or an `assign_cell` that is in `mask`, if it has one.
inline std::string store_lanes(const ExpressionWriter& writer, NodeId id, NodeId mask) {
  std::string text;
  for (int k = 0; k < writer.width(id); ++k) {
    if (mask != no_node) append(text, {"if (", writer.lane(mask, k), ") "});
    append(text, {writer.place(id, k), " = ", writer.lane(writer.graph()[id].b, k), ";\n"});
  }
  return text;
}

/// A `scatter` on a CPU, whose lanes may write neighbours. Those outside its mask keep what is
/// there.
inline std::string store_neighbours(const ExpressionWriter& writer, NodeId id) {
  const Node& node = writer.graph()[id];
  UnitStride stride(writer);
  if (stride.start_of(node.a).empty()) return store_lanes(writer, id, node.c);
  const int lanes = writer.lanes(id);
  std::string stores;
  for (int half = 0; half * lanes < writer.width(id); ++half) {
    const std::string value = writer.spread(node.b, half, lanes);
    stores += fill(
        "  __builtin_prefetch((const void*)((size_t)(to + $half) + 256), 1, 2);\n"
        "  to[$half] = $value;\n",
        {{"half", half},
         {"value", node.c == no_node ? value
                                     : cat({writer.spread(node.c, half, lanes, size_of(node.type)),
                                            " ? ", value, " : to[", half, "]"})}});
  }
  return fill(R"(if (__builtin_expect($condition, 1)) {
  typedef $vector __attribute__((aligned(1))) Loose;
  __global Loose* const to = (__global Loose*)&$first;
  $stores
} else {
  $each
})",
              {{"condition", stride.condition()},
               {"vector", vector_name(node.type, lanes)},
               {"first", writer.place(id, 0)},
               {"stores", stores},
               {"each", store_lanes(writer, id, node.c)}});
}

/// The largest group that gathers stores. For rows, it then takes 24 KiB of local memory.
inline std::size_t gathering_group(Gathering what, Type type) {
  return what == Gathering::columns_in_group ? 256 : size_of(type) == 8 ? 64 : 128;
}

/// Defines `Pending` for a GPU's group.
inline std::string pending_for_group(Gathering what, Type type, Dialect dialect) {
  if (what == Gathering::columns_in_group) {
    return fill(pending_columns_of_group,
                {{"scalar", name_of(type)}, {"group", gathering_group(what, type)}});
  }
  const char* wait = dialect == Dialect::ptx
                         ? R"(__asm__ volatile("bar.warp.sync -1;" ::: "memory"))"
                         : "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)";
  return fill(
      pending_rows_of_group,
      {{"scalar", name_of(type)}, {"wait", wait}, {"kept", std::min(32 / size_of(type), 8U)}});
}

/// The same for a CPU's vector. The strings name the vectors of values, of indices and of a mask.
inline std::string pending_for_vector(Type type, int width, const std::string& whole,
                                      const std::string& starts, const std::string& mask) {
  const auto count = static_cast<int>(std::min(64 / size_of(type), 16U));
  std::string bits = "1";
  for (int k = 1; k < count; ++k) append(bits, {", ", 1 << k});
  return fill(pending_in_vector, {{"vector", vector_name(type, count)},
                                  {"scalar", name_of(type)},
                                  {"whole", whole},
                                  {"starts", starts},
                                  {"mask", mask},
                                  {"flag", name_of(integer_type(size_of(type), true))},
                                  {"bits", bits},
                                  {"count", count},
                                  {"width", width}});
}

/// Whether only some of a GPU's work-items may be in the region `scope`. They then cannot wait for
/// each other. A CPU's vector is always there, with a mask.
inline bool is_divergent(const Graph& graph, NodeId scope, Gathering what) {
  if (what == Gathering::rows_in_vector) return false;
  while (scope != no_node && !graph[scope].varying) scope = graph[scope].scope;
  return scope != no_node;
}

/// Whether a `Pending` takes this store, whose index is `element * columns + column` or else
/// `column * elements + element`.
inline bool joins_pending(const Graph& graph, const Node& store, Gathering what) {
  if (is_divergent(graph, store.scope, what)) return false;
  const Node& place = graph[store.a];
  return !graph[what == Gathering::columns_in_group ? place.a : place.b].varying;
}

/// Whether node `id` starts stores that a `Pending` cannot take, so that all lanes must empty it.
inline bool ends_pending(const Graph& graph, NodeId id, Gathering what) {
  const Node& node = graph[id];
  if (is_divergent(graph, node.scope, what)) return false;
  if (!opens_region(node.code) || !is_divergent(graph, id, what))
    return node.code == Code::scatter && !joins_pending(graph, node, what);
  NodeId inner = id + 1;
  while (graph[inner].code != Code::scatter &&
         (graph[inner].code != Code::end || graph[inner].a != id))
    ++inner;
  return graph[inner].code == Code::scatter;
}

/// On a CPU, the condition that skips a loop if `fill_rows` can do its work. That is so where it
/// only gives one value to a run of columns, as the loop that clears a row does. Else it is empty.
inline std::string unless_filled(const ExpressionWriter& writer, NodeId loop) {
  const Graph& graph = writer.graph();
  NodeId id = loop;
  for (const Code code :
       {Code::begin_loop, Code::read, Code::add, Code::add, Code::scatter, Code::end}) {
    if (graph[id++].code != code) return "";
  }
  const Node& column = graph[loop + 2];
  const Node& place = graph[loop + 3];
  const Node& store = graph[loop + 4];
  const auto is_fixed = [&](NodeId operand) { return operand < loop && !graph[operand].varying; };
  if (graph[loop + 1].a != loop || !is_fixed(graph[loop].a) || !is_fixed(column.a) ||
      column.b != loop + 1 || place.a > loop || place.b != loop + 2 || store.a != loop + 3 ||
      !is_fixed(store.b) || store.c != no_node)
    return "";
  return cat({"if (!fill_rows(pending, (__global ", name_of(store.type), "*)array", store.data,
              " + ", writer.name(column.a), ", ", writer.name(place.a), ", ",
              writer.name(graph[loop].a), ", ", writer.name(store.b), "))\n"});
}

/// What precedes the statement of node `id` where stores are gathered. It may be empty.
inline std::string line_before(const ExpressionWriter& writer, NodeId id, Gathering what) {
  if (ends_pending(writer.graph(), id, what))
    return what == Gathering::rows_in_group ? "flush_run(pending);\n" : "flush_row(pending);\n";
  return what == Gathering::rows_in_vector ? unless_filled(writer, id) : "";
}

/// Whether node `id` is a store that goes through the `Pending`, in one way or the other.
inline bool is_gathered(const Graph& graph, NodeId id, Gathering what) {
  return what != Gathering::nothing && graph[id].code == Code::scatter &&
         (what == Gathering::rows_in_group || joins_pending(graph, graph[id], what));
}

inline std::string store_in_pending(const ExpressionWriter& writer, NodeId id, Gathering what) {
  const Node& store = writer.graph()[id];
  if (!joins_pending(writer.graph(), store, what))
    return cat({"store_alone(pending, &", writer.place(id, 0), ", ", writer.name(store.b), ");"});
  const std::string first =
      cat({"(pending, (__global ", name_of(store.type), "*)array", store.data, ", "});
  if (what == Gathering::columns_in_group)
    return cat({"store_in_column", first, writer.name(store.a), ", ", writer.name(store.b), ");"});
  const Node& place = writer.graph()[store.a];
  const bool is_masked = what == Gathering::rows_in_vector && store.c != no_node;
  return cat({is_masked ? "store_some_in_row" : "store_in_row", first, writer.name(place.a), ", ",
              writer.name(writer.graph()[place.a].b), ", ", writer.name(place.b), ", ",
              writer.whole(store.b, writer.widest()),
              is_masked ? ", " + writer.whole(store.c, writer.widest()) : "", ");"});
}

CLFOLD_END
