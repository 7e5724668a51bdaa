// The part of every generated program that loads a tile: one vector of mapped elements.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/batch.hpp"
#include "clfold/codegen/emitter.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/codegen/pack.hpp"
#include "clfold/codegen/tile_load.hpp"

namespace clfold::detail {

class ProgramWriter;
inline void write_record_loads(ProgramWriter& program, std::size_t index);
inline void write_simulation(ProgramWriter& program);

/// Statements that fold the vector `v<width>` of `type` by halves, down to `v1`.
inline std::string fold_by_halves(Type type, int width, const char* step) {
  std::string text;
  for (; width > 1; width /= 2) {
    text +=
        fill(step, {{"type", vector_name(type, width / 2)}, {"half", width / 2}, {"whole", width}});
  }
  return text;
}

/// A list of `lanes` items, each of which `item` makes from its number.
template <class Item>
std::string each_lane(int lanes, const char* separator, const Item& item) {
  std::string text;
  for (int k = 0; k < lanes; ++k) append(text, {k == 0 ? "" : separator, item(k)});
  return text;
}

/// The suffix that makes a vector of `lanes`, whose lane k is lane `from(k)` of another.
template <class From>
std::string swizzle(int lanes, const From& from) {
  const auto digit = [&](int k) { return hexadecimal(static_cast<unsigned>(from(k))); };
  return cat({".s", each_lane(lanes, "", digit)});
}

/// Assembles a program around a map. Kernels and the other tile primitives build on what it
/// defines:
///
///   State         a struct of the map's outputs, `f0`, `f1`, ..., each a vector of WIDTH lanes; or
///                 where the layout has units, of the array `unit` of such structs
///   element()     the State of one vector of the row at `block + row`, from `lane` on
///   LOAD_TILE     the same for the vector that starts at an index
///   INPUTS        the kernel parameters that `InputBinding` sets; they include `begin` and `end`
///   OPEN_INPUTS   the kernel's first statement
///   PARAMETERS and ARGUMENTS, which hand the inputs on to functions
///   TAKE_TILES_UNTIL  a statement that lets the work-item compute its tiles ahead, up to an index
///   STOPPED       whether the launch has been told to stop; its States then mean nothing
class ProgramWriter {
 public:
  /// `accumulator` is the program's TYPE1.
  ProgramWriter(const Graph& map, Type accumulator, const Layout& layout)
      : ProgramWriter(map, accumulator, layout, [](ProgramWriter& /*program*/) {}) {}

  /// `prelude` writes what the map's effects need.
  template <class Prelude>
  ProgramWriter(const Graph& map, Type accumulator, const Layout& layout, const Prelude& prelude)
      : map_(map),
        layout_(layout),
        own_emitter_(accumulator, width(), layout.dialect, layout.rounding),
        emitter_(own_emitter_),
        uses_double_(map.uses_double || accumulator == Type::f64) {
    emitter_.define(
        "// How an array is read: the last row may be incomplete.\nenum { ALIGNED, UNALIGNED, EDGE "
        "};\n\n");
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      const Array& array = map.arrays[i];
      if (array.has_records) {
        write_record_loads(*this, i);
      } else if (!array.is_table) {
        emitter_.define_load(array.type, std::min(width(), 16));
      }
    }
    prelude(*this);
    if (map.sweep.exists) write_simulation(*this);
    write_map();
  }

  /// For a further map of the `whole` program, with the same inputs. Its `text` goes into that
  /// program.
  ProgramWriter(const Graph& map, const Layout& layout, ProgramWriter& whole)
      : map_(map), layout_(layout), own_emitter_(Type::f32, 1), emitter_(whole.emitter_) {
    write_map();
  }

  ProgramWriter(const ProgramWriter&) = delete;
  ProgramWriter& operator=(const ProgramWriter&) = delete;

  [[nodiscard]] const std::string& text() const { return body_; }
  [[nodiscard]] const Graph& map() const { return map_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] int width() const { return static_cast<int>(layout_.width); }
  [[nodiscard]] bool uses_double() const { return uses_double_; }

  /// The struct that has the fields, their number, and the type of each.
  [[nodiscard]] const char* unit() const { return layout_.units > 1 ? "Unit" : "State"; }
  [[nodiscard]] std::size_t fields() const { return map_.outputs.size() / layout_.units; }
  [[nodiscard]] Type field(std::size_t i) const { return map_[map_.outputs[i]].type; }

  /// What opens a function that handles whole states.
  [[nodiscard]] const char* linkage() const {
    return layout_.apart ? "CLFOLD_APART" : "CLFOLD_INLINE";
  }

  /// The name of the vector of `type` at the layout's width.
  std::string vector(Type type) { return emitter_.type_name(type, width()); }

  /// A vector of 32 has two halves, and any other is one.
  [[nodiscard]] int halves() const { return width() == 32 ? 2 : 1; }
  [[nodiscard]] const char* member(int half) const {
    return width() < 32 ? "" : half == 0 ? ".lo" : ".hi";
  }
  /// The suffix of the vector type of a half: "" or "2" to "16".
  [[nodiscard]] std::string lanes() const {
    return width() == 1 ? "" : cat({std::min(width(), 16)});
  }
  /// The numbers of a half's lanes.
  [[nodiscard]] std::string iota(int half) const {
    const auto number = [&](int k) { return cat({16 * half + k}); };
    return cat({"(uint", lanes(), ")(", each_lane(std::min(width(), 16), ", ", number), ")"});
  }

  void add(std::string_view pattern, Holes holes = {}) { body_ += fill(pattern, holes); }

  /// Whether nothing has been defined under this name yet. From then on, something has.
  bool is_new(std::string_view name) { return emitter_.is_new(name); }

  void write_pack() {
    if (is_new("PACK")) add(pack_text, {{"cpu", layout_.dialect == Dialect::cpu ? 1 : 0}});
  }

  /// The statements of a graph, as `Emitter::body` gives them.
  std::string body(const Graph& graph, int width, const BodyStyle& style) {
    uses_double_ = uses_double_ || graph.uses_double;
    return emitter_.body(graph, width, style);
  }

  /// The whole program, but for the options that the device needs.
  [[nodiscard]] ProgramText finish() const {
    return {cat({preamble(uses_double_), emitter_.definitions(), "#define WIDTH ", layout_.width,
                 "  // Lanes that a work-item holds at once; a row has 32.\n\n", body_}),
            type_defines(emitter_.accumulator(), static_cast<int>(layout_.nominal))};
  }

 private:
  void write_map() {
    std::string members;
    for (std::size_t i = 0; i < fields(); ++i)
      append(members, {"  ", vector(field(i)), " f", i, ";\n"});
    append(body_, {"typedef struct {\n", members, "} ", unit(), ";\n\n"});
    if (layout_.units > 1) {
      add("#define UNITS $count\ntypedef struct {\n  Unit unit[UNITS];\n} State;\n\n",
          {{"count", layout_.units}});
    }
    if (layout_.batch == 1 || !write_batches()) write_element();
  }

  void write_fault_report() {
    if (!is_new("REPORT_FAULT")) return;
    body_ += layout_.dialect == Dialect::ptx ? report_fault_ptx : report_fault_text;
    add("#define REPORT_FAULT(is_faulty, index) report_fault(is_faulty, faults, (index) - begin, "
        "$layer)\n\n",
        {{"layer", map_.sweep.results != 0 ? "LAYER" : "0"}});
  }

  void write_inputs(bool batches) {
    std::string first = "const ulong begin, const ulong end";
    std::string arguments = "begin, end";
    if (layout_.stoppable) {
      first += ", volatile __global const uint* stop_flag";
      arguments += ", stop_flag";
    }
    if (map_.can_fault) {
      first += ", volatile __global uint* faults";
      arguments += ", faults";
      write_fault_report();
    }
    if (map_.sweep.results != 0) {
      first +=
          ", \\\n    __global uchar* saved, const ulong saved_stride, const uint first_result, "
          "const uint replicates";
      arguments += ", saved, saved_stride, first_result, replicates";
      if (is_new("LAYER")) body_ += "#define LAYER (first_result + (uint)get_global_id(1))\n";
    }
    std::string own;
    const auto hand_on = [&](bool applies, const char* type, const char* name) {
      if (applies) append(own, {", ", type, " ", name});
      if (applies) append(arguments, {", ", name});
    };
    hand_on(layout_.lines, "const ulong", "line_start");
    hand_on(layout_.sink, "Sink*", "sink");
    hand_on(batches, "Batch*", "batch");
    std::string with_offsets;
    std::string arrays;
    std::string opening =
        batches ? " Batch batch[1]; batch->next = ~0ul; batch->stop = batch->turns = 0;" : "";
    for (std::size_t i = 0; i < map_.arrays.size(); ++i) {
      const std::string array =
          cat({", \\\n    __global const ", name_of(map_.arrays[i].type), "* restrict array", i});
      append(with_offsets, {array, ", const ulong offset", i});
      arrays += array;
      append(arguments, {", array", i});
      append(opening, {" array", i, " += offset", i, ";"});
      if (!map_.arrays[i].is_sparse) continue;
      for (std::string* list : {&with_offsets, &arrays}) append(*list, {", const ulong stride", i});
      append(arguments, {", stride", i});
    }
    std::string numbers;
    if (map_.parameters.size() > direct_parameter_limit) {
      numbers = ", __global const ulong* restrict numbers";
      arguments += ", numbers";
    }
    for (std::size_t i = 0; i < map_.parameters.size(); ++i) {
      const Type given = map_.parameters[i].type;
      const char* type = name_of(given == Type::mask ? Type::i32 : given);
      if (map_.parameters.size() > direct_parameter_limit) {
        append(body_, {"#define p", i, " (*(__global const ", type, "*)(numbers + ", i, "))\n"});
      } else {
        append(numbers, {i % 4 == 0 ? ", \\\n    const " : ", const ", type, " p", i});
        append(arguments, {", p", i});
      }
    }
    add(R"(#define INPUTS $first$offsets$numbers
#define OPEN_INPUTS$opening
#define PARAMETERS $first$own$arrays$numbers
#define ARGUMENTS $arguments
#define TAKE_TILES_UNTIL(index)$until
#define STOPPED $stopped
#define LOAD_TILE(at, access) element((at) & ~255ul, (at) & 224, (at) & 31, access, ARGUMENTS)

)",
        {{"first", first},
         {"offsets", with_offsets},
         {"numbers", numbers},
         {"opening", opening},
         {"own", own},
         {"until", batches ? " batch->stop = min((ulong)(index), (end + 31) & ~31ul);" : ""},
         {"arrays", arrays},
         {"arguments", arguments},
         {"stopped", layout_.stoppable ? "(*stop_flag != 0)" : "false"}});
  }

  /// Makes the inputs of the map from the scalars `block`, `row` and `lane`. `x0` and `x1` are
  /// vectors of `spread` lanes.
  std::string opening(int spread) {
    std::string text;
    for (const Type type : {Type::u64, Type::u32}) {
      const std::string half = cat({"(", vector_name(type, std::min(spread, 16)),
                                    type == Type::u64 ? ")(block)" : ")(row)"});
      append(text,
             {"  const ", emitter_.type_name(type, spread), type == Type::u64 ? " x0 = " : " x1 = ",
              spread == 32 ? cat({"{", half, ", ", half, "}"}) : half, ";\n"});
    }
    if (widest_load(map_) != 0) {
      text += "  const ulong at = block - begin + row + lane, last = end - begin - 1;\n";
    }
    if (layout_.lines) append(text, {"  const ulong x", line_start_input, " = line_start;\n"});
    if (live_nodes(map_)[2] == '\0' && !layout_.sink) return text;
    append(text, {"  const uint last_lane = access == EDGE ? (uint)min(end - 1 - block - row, "
                  "31ul) : 31;\n  ",
                  vector(Type::u32), " x2;\n"});
    // See `scalar_beside_vector` in runtime/quirks.hpp.
    for (int half = 0; half < halves(); ++half) {
      text += fill(
          "  x2$half = lane + $iota;\n"
          "  if (access == EDGE) x2$half = min(x2$half, (uint$lanes)(last_lane));\n",
          {{"half", member(half)}, {"iota", iota(half)}, {"lanes", lanes()}});
      if (!layout_.sink) continue;
      if (half == 0) append(text, {"  ", vector(Type::u32), " x", repeated_lanes_input, ";\n"});
      append(text, {"  x", repeated_lanes_input, member(half), " = x2", member(half), " != lane + ",
                    iota(half), " ? NONE : 0u;\n"});
    }
    return text;
  }

  [[nodiscard]] BodyStyle style(const char* each_step, bool has_lanes = false) const {
    return {layout_.units > 1 ? "  state.unit[$unit].f$field = $value;\n"
                              : "  state.f$field = $value;\n",
            fields(), layout_.units, layout_.stoppable ? each_step : "", has_lanes};
  }

  void write_element() {
    write_inputs(false);
    // Counted loops cost every element the same, but others may not.
    const bool is_uneven = map_.foreign || map_.has_uneven_loop;
    add(element_text,
        {{"linkage", linkage()},
         {"stop", !layout_.stoppable ? ""
                  : is_uneven        ? "  if (STOPPED) return (State){0};\n  uint steps = 0;\n"
                                     : "  uint steps = 0;\n"},
         {"opening", cat({map_.can_fault ? "  const ulong tile_start = block + row + lane;\n" : "",
                          opening(1)})},
         {"body", body(map_, width(),
                       style("if (++steps % 1024 == 0 && STOPPED) return (State){0};", true))}});
  }

  /// Returns false if the map does not suit.
  bool write_batches() {
    BatchWriter batch(emitter_, map_);
    if (!batch.is_usable()) return false;
    write_inputs(true);
    if (width() > 1) write_pack();
    const std::string inputs = cat({tile_position, opening(width())});
    add(batch_text,
        {{"tiles", layout_.batch},
         {"stride", layout_.gpu ? "32" : "WIDTH"},
         {"linkage", layout_.gpu ? "CLFOLD_INLINE" : "CLFOLD_APART"},
         {"body", batch.text(inputs, style("if (++steps % 1024 == 0 && STOPPED) return;"))}});
    return true;
  }

  const Graph& map_;
  Layout layout_;
  Emitter own_emitter_;
  Emitter& emitter_;
  bool uses_double_ = false;
  std::string body_;
};

}  // namespace clfold::detail

#include "clfold/codegen/record_load.hpp"
#include "clfold/codegen/sweep_stage.hpp"
