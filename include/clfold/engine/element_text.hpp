// The part of every generated program that computes one vector of elements.
#pragma once

#include <string>

#include "clfold/engine/layout.hpp"
#include "clfold/runtime/quirks.hpp"
#include "clfold/trace/emitter.hpp"

namespace clfold::detail {

/// Up to this many numbers are kernel arguments. More travel together in a buffer.
inline constexpr std::size_t direct_parameter_limit = 48;

/// Assembles a program around a job's map. Kernels build on what it defines:
///
///   State        a struct of the map's outputs, `f0`, `f1`, ..., each a vector of WIDTH lanes
///   element()    the State of one vector of the row at `block + row`, from `lane` on
///   INPUTS       the kernel parameters that `Binding` sets; they include `begin` and `end`
///   STOPPED      whether the launch has been told to stop; its States then mean nothing
///   OPEN_INPUTS  the kernel's first statement
///   PARAMETERS and ARGUMENTS, which hand the inputs on to functions
class ProgramWriter {
 public:
  CLFOLD_COLD ProgramWriter(const Job& job, const Layout& layout)
      : job_(job),
        layout_(layout),
        emitter_(job.type, layout.width, static_cast<Dialect>(layout.dialect),
                 static_cast<Rounding>(layout.rounding)) {
    const Graph& map = job.map;
    std::string fields;
    for (std::size_t i = 0; i < map.outputs.size(); ++i) {
      fields += fill("  $0 f$1;\n", {vector(map[map.outputs[i]].type), i});
    }
    add("typedef struct {\n$0} State;\n\n", {fields});
    add("// How an array is read: the last row may be incomplete.\n"
        "enum { ALIGNED, UNALIGNED, EDGE };\n\n",
        {});
    write_inputs();
    write_element();
  }

  [[nodiscard]] Emitter& emitter() { return emitter_; }

  /// The name of the vector of `type` at the layout's width.
  std::string vector(Type type) { return emitter_.type_name(type, layout_.width); }

  CLFOLD_COLD void add(std::string_view pattern, Pieces pieces) { body_ += fill(pattern, pieces); }

  /// `pattern` as an initialiser of a whole vector. `$0` is the member (".lo", ".hi" or nothing),
  /// `$1` the first lane of that half, and `$2` the number of its lanes (nothing for one).
  [[nodiscard]] CLFOLD_COLD std::string halves(std::string_view pattern) const {
    if (layout_.width < 32) return fill(pattern, {"", 0, lanes()});
    return cat({"{", fill(pattern, {".lo", 0, 16}), ", ", fill(pattern, {".hi", 16, 16}), "}"});
  }

  /// `pattern`, as for `halves`, as statements for each half.
  [[nodiscard]] CLFOLD_COLD std::string each_half(std::string_view pattern) const {
    if (layout_.width < 32) return fill(pattern, {"", 0, lanes()});
    return cat({fill(pattern, {".lo", 0, 16}), fill(pattern, {".hi", 16, 16})});
  }

  /// The suffix of a vector type of one half: "" or "2" to "16".
  [[nodiscard]] CLFOLD_COLD std::string lanes() const {
    return layout_.width == 1 ? "" : cat({smaller(layout_.width, 16)});
  }

  /// 0, 1, 2, ... over the lanes of one half.
  [[nodiscard]] CLFOLD_COLD std::string iota() const {
    if (layout_.width == 1) return "0u";
    std::string text = cat({"(uint", lanes(), ")(0"});
    for (int lane = 1; lane < smaller(layout_.width, 16); ++lane) append(text, {", ", lane});
    return text += ")";
  }

  /// The graph's statements, then a return of its outputs as a State.
  CLFOLD_COLD std::string state_from(const Graph& graph, const char* each_step = "") {
    std::string text = emitter_.statements(graph, layout_.width, each_step);
    const ExpressionWriter writer(graph, layout_.width);
    text += "  State state;\n";
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      text += fill("  state.f$0 = $1;\n", {i, writer.whole(graph.outputs[i], layout_.width)});
    }
    return text += "  return state;\n";
  }

  /// The whole program. `more_double` says whether what was added uses double.
  CLFOLD_COLD ProgramText finish(const Device& device, bool more_double = false) {
    const bool uses_double = more_double || job_.map.uses_double || job_.type == Type::f64;
    require_int64(device);
    if (uses_double) require_fp64(device);
    return {cat({preamble(uses_double), emitter_.definitions(), "#define WIDTH ", layout_.width,
                 "  // Lanes that a work-item holds at once; a row has 32.\n\n", body_}),
            cat({type_defines(job_.type, layout_.nominal), device_options(device)})};
  }

 private:
  CLFOLD_COLD void write_inputs() {
    const Graph& map = job_.map;
    std::string inputs = "const ulong begin, const ulong end";
    std::string arguments = "begin, end";
    if (layout_.stoppable != 0) {
      inputs += ", volatile __global const uint* stop_flag";
      arguments += ", stop_flag";
    }
    add("#define STOPPED $0\n", {layout_.stoppable != 0 ? "(*stop_flag != 0)" : "false"});
    std::string parameters = inputs;
    if (layout_.lines != 0) {
      parameters += ", const ulong base";
      arguments += ", base";
    }
    std::string opening;
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      const std::string array =
          fill(", \\\n    __global const $0* restrict array$1", {name_of(map.arrays[i].type), i});
      append(inputs, {array, ", const ulong offset", i});
      parameters += array;
      append(arguments, {", array", i});
      opening += fill(" array$0 += offset$0;", {i});
    }
    std::string numbers;
    if (map.parameters.size() > direct_parameter_limit) {
      numbers = ", __global const ulong* restrict numbers";
      arguments += ", numbers";
    } else {
      for (std::size_t i = 0; i < map.parameters.size(); ++i) {
        numbers += fill(",$0 const $1 p$2", {i % 4 == 0 ? " \\\n   " : "", parameter_type(i), i});
        append(arguments, {", p", i});
      }
    }
    add("#define INPUTS $0$1\n#define OPEN_INPUTS$2\n#define PARAMETERS $3$1\n#define ARGUMENTS "
        "$4\n\n",
        {inputs, numbers, opening, parameters, arguments});
  }

  [[nodiscard]] const char* parameter_type(std::size_t i) const {
    const Type type = job_.map.parameters[i].type;
    return name_of(type == Type::mask ? Type::i32 : type);
  }

  CLFOLD_COLD void write_load(Type type) {
    const std::string name = vector_name(type, smaller(layout_.width, 16));
    if (!emitter_.is_new(cat({"load_", name}))) return;
    add("CLFOLD_INLINE $0 load_$0(__global const $1* array, const ulong at, const ulong last,\n"
        "    const int access) {\n",
        {name, name_of(type)});
    if (layout_.width == 1) {
      add("  return array[access == EDGE ? min(at, last) : at];\n}\n\n", {});
      return;
    }
    add(R"(  if (access == ALIGNED) return *(__global const $0*)(array + at);
  if (access == UNALIGNED) {
$3  }
  $1 lanes[$2];
  for (uint k = 0; k < $2; ++k) lanes[k] = array[min(at + k, last)];
  return vload$2(0, lanes);
}

)",
        {name, name_of(type), lanes(), unaligned_load(type, name)});
  }

  [[nodiscard]] CLFOLD_COLD std::string unaligned_load(Type type, const std::string& name) const {
    if (emitter_.dialect() != Dialect::cpu)
      return fill("    return vload$0(0, array + at);\n", {lanes()});
    // The processor's own prefetcher stops at every page, and PoCL's vloadN reads 8 bytes at a
    // time.
    std::string text;
    for (unsigned byte = 0;
         byte < size_of(type) * static_cast<unsigned>(smaller(layout_.width, 16)); byte += 64) {
      text += fill("    __builtin_prefetch((const void*)((size_t)(array + at) + $0), 0, 2);\n",
                   {1024 + byte});
    }
    return text += fill(
               "    typedef $0 __attribute__((aligned($1))) Loose;\n"
               "    return *(__global const Loose*)(array + at);\n",
               {name, size_of(type)});
  }

  CLFOLD_COLD void write_element() {
    const Graph& map = job_.map;
    std::string opening;
    for (const Array& array : map.arrays) {
      if (array.is_table) continue;
      write_load(array.type);
      opening = fill("  const ulong at = x0 - $0 + x1 + lane, last = end - $0 - 1;\n",
                     {layout_.lines != 0 ? "(begin + base)" : "begin"});
    }
    // A fourth input, for a source that wants to know `begin`.
    if (map.nodes.size() > 3 && map[3].code == Code::input)
      opening += "  const ulong x3 = begin;\n";
    if (live_nodes(map)[2] != '\0') {
      // The limit is widened by hand, since Oclgrind's `min` gets a scalar beside a vector wrong.
      opening += fill(
          "  const uint last_lane = access == EDGE ? (uint)min(end - 1 - x0 - x1, 31ul) : 31;\n"
          "  const $0 x2 = $1;\n",
          {vector(Type::u32),
           halves(cat({"access == EDGE ? min(lane + $1 + ", iota(), ", (",
                       vector_name(Type::u32, smaller(layout_.width, 16)), ")(last_lane))\n",
                       "                                 : lane + $1 + ", iota()}))});
    }
    for (std::size_t i = 0;
         map.parameters.size() > direct_parameter_limit && i < map.parameters.size(); ++i) {
      opening +=
          fill("  const $0 p$1 = *(__global const $0*)(numbers + $1);\n", {parameter_type(i), i});
    }
    const char* each_step = "";
    if (layout_.stoppable != 0) {
      // Counted loops cost every element the same, but users' text may not.
      opening += map.foreign ? "  if (STOPPED) return (State){0};\n" : "";
      opening += "  uint steps = 0;\n";
      each_step = "if (++steps % 1024 == 0 && STOPPED) return (State){0};";
    }
    add(R"(// The elements from index x0 + x1 + lane on. Lanes past the end repeat the last element.
CLFOLD_INLINE State element(const ulong x0, const uint x1, const uint lane, const int access,
    PARAMETERS) {
$0$1}

)",
        {opening, state_from(map, each_step)});
  }

  const Job& job_;
  Layout layout_;
  Emitter emitter_;
  std::string body_;
};

}  // namespace clfold::detail
