// The part of every generated program that loads a tile: one vector of mapped elements.
#pragma once

#include <string>

#include "clfold/codegen/emitter.hpp"
#include "clfold/codegen/layout.hpp"

namespace clfold::detail {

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
///   STOPPED       whether the launch has been told to stop; its States then mean nothing
class ProgramWriter {
 public:
  /// `accumulator` is the program's TYPE1.
  CLFOLD_COLD ProgramWriter(const Graph& map, Type accumulator, const Layout& layout)
      : map_(map),
        layout_(layout),
        emitter_(accumulator, width(), layout.dialect, layout.rounding),
        uses_double_(map.uses_double || accumulator == Type::f64) {
    std::string members;
    for (std::size_t i = 0; i < fields(); ++i)
      append(members, {"  ", vector(field(i)), " f", i, ";\n"});
    append(body_, {"typedef struct {\n", members, "} ", unit(), ";\n\n"});
    if (layout.units > 1) {
      add("#define UNITS $count\ntypedef struct {\n  Unit unit[UNITS];\n} State;\n\n",
          {{"count", layout.units}});
    }
    write_inputs();
    write_element();
  }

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
  [[nodiscard]] CLFOLD_COLD std::string lanes() const {
    return width() == 1 ? "" : cat({smaller(width(), 16)});
  }
  /// The numbers of a half's lanes.
  [[nodiscard]] CLFOLD_COLD std::string iota(int half) const {
    std::string text = cat({"(uint", lanes(), ")("});
    for (int k = 0; k < smaller(width(), 16); ++k)
      append(text, {k == 0 ? "" : ", ", 16 * half + k});
    return text += ")";
  }

  CLFOLD_COLD void add(std::string_view pattern, Holes holes = {}) {
    body_ += fill(pattern, holes);
  }

  /// The statements of a graph, as `Emitter::body` gives them.
  std::string body(const Graph& graph, int width, const BodyStyle& style) {
    uses_double_ = uses_double_ || graph.uses_double;
    return emitter_.body(graph, width, style);
  }

  /// The whole program, but for the options that the device needs.
  [[nodiscard]] CLFOLD_COLD ProgramText finish() const {
    return {cat({preamble(uses_double_), emitter_.definitions(), "#define WIDTH ", layout_.width,
                 "  // Lanes that a work-item holds at once; a row has 32.\n\n", body_}),
            type_defines(emitter_.accumulator(), static_cast<int>(layout_.nominal))};
  }

 private:
  CLFOLD_COLD void write_inputs() {
    std::string first = "const ulong begin, const ulong end";
    std::string arguments = "begin, end";
    if (layout_.stoppable) {
      first += ", volatile __global const uint* stop_flag";
      arguments += ", stop_flag";
    }
    if (layout_.lines) arguments += ", base";
    std::string with_offsets;
    std::string arrays;
    std::string opening;
    for (std::size_t i = 0; i < map_.arrays.size(); ++i) {
      const std::string array =
          cat({", \\\n    __global const ", name_of(map_.arrays[i].type), "* restrict array", i});
      append(with_offsets, {array, ", const ulong offset", i});
      arrays += array;
      append(arguments, {", array", i});
      append(opening, {" array", i, " += offset", i, ";"});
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
#define PARAMETERS $first$base$arrays$numbers
#define ARGUMENTS $arguments
#define STOPPED $stopped
#define LOAD_TILE(at, access) element((at) & ~255ul, (at) & 224, (at) & 31, access, ARGUMENTS)

// How an array is read: the last row may be incomplete.
enum { ALIGNED, UNALIGNED, EDGE };

)",
        {{"first", first},
         {"offsets", with_offsets},
         {"numbers", numbers},
         {"opening", opening},
         {"base", layout_.lines ? ", const ulong base" : ""},
         {"arrays", arrays},
         {"arguments", arguments},
         {"stopped", layout_.stoppable ? "(*stop_flag != 0)" : "false"}});
  }

  CLFOLD_COLD void write_load(Type type) {
    const std::string name = vector_name(type, smaller(width(), 16));
    if (!emitter_.is_new(cat({"load_", name}))) return;
    std::string prefetches;  // The processor's own prefetcher stops at every page.
    for (unsigned byte = 0; byte < size_of(type) * smaller(layout_.width, 16); byte += 64) {
      append(prefetches, {"    __builtin_prefetch((const void*)((size_t)(array + at) + ",
                          1024 + byte, "), 0, 2);\n"});
    }
    add(width() == 1                      ? load_scalar
        : layout_.dialect == Dialect::cpu ? load_on_cpu
                                          : load_vector,
        {{"vector", name},
         {"scalar", name_of(type)},
         {"lanes?", lanes()},
         {"prefetches?", prefetches},
         {"size?", size_of(type)}});
  }

  CLFOLD_COLD void write_element() {
    std::string opening;
    for (const Array& array : map_.arrays) {
      if (!array.is_table) write_load(array.type);
    }
    if (widest_load(map_) != 0) {
      opening = fill("  const ulong at = x0 - $origin + x1 + lane, last = end - $origin - 1;\n",
                     {{"origin", layout_.lines ? "(begin + base)" : "begin"}});
    }
    // A fourth input, for a source that wants to know `begin`.
    if (map_.nodes.size() > 3 && map_[3].code == Code::input)
      opening += "  const ulong x3 = begin;\n";
    if (live_nodes(map_)[2] != '\0') {
      append(
          opening,
          {"  const uint last_lane = access == EDGE ? (uint)min(end - 1 - x0 - x1, 31ul) : 31;\n  ",
           vector(Type::u32), " x2;\n"});
      // See `scalar_beside_vector` in runtime/quirks.hpp.
      for (int half = 0; half < halves(); ++half) {
        opening += fill(
            "  x2$half = lane + $iota;\n"
            "  if (access == EDGE) x2$half = min(x2$half, (uint$lanes)(last_lane));\n",
            {{"half", member(half)}, {"iota", iota(half)}, {"lanes", lanes()}});
      }
    }
    BodyStyle style{layout_.units > 1 ? "  state.unit[$unit].f$field = $value;\n"
                                      : "  state.f$field = $value;\n",
                    fields(), layout_.units};
    if (layout_.stoppable) {
      // Counted loops cost every element the same, but users' text may not.
      append(opening,
             {map_.foreign ? "  if (STOPPED) return (State){0};\n" : "", "  uint steps = 0;\n"});
      style.each_step = "if (++steps % 1024 == 0 && STOPPED) return (State){0};";
    }
    add(R"(// The elements from index x0 + x1 + lane on. Lanes past the end repeat the last element.
$linkage State element(const ulong x0, const uint x1, const uint lane, const int access,
    PARAMETERS) {
$opening  State state;
$body  return state;
}

)",
        {{"linkage", linkage()}, {"opening", opening}, {"body", body(map_, width(), style)}});
  }

  static constexpr const char* load_scalar =
      R"(CLFOLD_INLINE $vector load_$vector(__global const $scalar* array, const ulong at, const ulong last,
    const int access) {
  return array[access == EDGE ? min(at, last) : at];
}

)";

  static constexpr const char* load_vector =
      R"(CLFOLD_INLINE $vector load_$vector(__global const $scalar* array, const ulong at, const ulong last,
    const int access) {
  if (access == ALIGNED) return *(__global const $vector*)(array + at);
  if (access == UNALIGNED) return vload$lanes(0, array + at);
  $scalar lanes[$lanes];
  for (uint k = 0; k < $lanes; ++k) lanes[k] = array[min(at + k, last)];
  return vload$lanes(0, lanes);
}

)";

  // See `narrow_vload` in runtime/quirks.hpp.
  static constexpr const char* load_on_cpu =
      R"(CLFOLD_INLINE $vector load_$vector(__global const $scalar* array, const ulong at, const ulong last,
    const int access) {
  if (access != EDGE) {
$prefetches    typedef $vector __attribute__((aligned($size))) Loose;
    return *(__global const Loose*)(array + at);
  }
  $scalar lanes[$lanes];
  for (uint k = 0; k < $lanes; ++k) lanes[k] = array[min(at + k, last)];
  return vload$lanes(0, lanes);
}

)";

  const Graph& map_;
  Layout layout_;
  Emitter emitter_;
  bool uses_double_;
  std::string body_;
};

}  // namespace clfold::detail
