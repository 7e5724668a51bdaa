// Writes a map as an OpenCL function, and fills the holes through which kernel text reaches it.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "clfold/codegen/batch.hpp"
#include "clfold/codegen/element_text.hpp"
#include "clfold/codegen/emitter.hpp"
#include "clfold/codegen/map_inputs.hpp"
#include "clfold/codegen/pack.hpp"
#include "clfold/codegen/team_stage.hpp"

CLFOLD_BEGIN_COLD

/// A list of `lanes` items, each of which `item` makes from its number.
template <class Item>
std::string each_lane(int lanes, const char* separator, const Item& item) {
  std::string text;
  for (int k = 0; k < lanes; ++k) append(text, {k == 0 ? "" : separator, item(k)});
  return text;
}

/// Defines what kernels and the other tile primitives build on:
///
///   State     a struct of the map's outputs, `f0`, `f1`, ..., each a vector of WIDTH lanes; or if
///             the layout has units, of the array `unit` of such structs
///   element   computes the State of one tile, which is WIDTH neighbouring elements
///
/// Any text that goes through `fill` or `add` may have these holes, besides those given with it:
///
///   $inputs            a kernel's first parameters, which `Launcher::bind` sets. They start with
///                      `begin` and `end`, the range of the launch's elements
///   $open              that kernel's first statements
///   $parameters        the last parameters of a function that computes elements
///   $arguments         what a call hands it
///   $tile(at, access)  the State of the tile at an index, read ALIGNED, UNALIGNED or at the EDGE.
///                      There, the lanes from `end` on repeat the last element
///   $until(index)      a statement that lets a work-item compute its tiles ahead, up to an index
///   $poll              a statement that returns if the launch has been told to stop, since its
///                      States then mean nothing
///   $linkage           what opens a function that handles whole States
///   $each              what opens a loop over a State's units `k`, if it has any
///   $stage             what ends the names of this map's definitions, where a program has two maps
class MapWriter {
 public:
  MapWriter(const Graph& map, const Layout& layout, Emitter& emitter, const char* stage = "")
      : map_(map), layout_(layout), emitter_(emitter), stage_(stage), inputs_(map, layout) {}
  MapWriter(const MapWriter&) = delete;
  MapWriter& operator=(const MapWriter&) = delete;

  [[nodiscard]] std::string fill(std::string_view pattern, Holes holes = {}) const {
    std::string text(pattern);
    // A line's tiles start anywhere, so their positions are not split.
    expand(text, "$tile(",
           layout_.lines ? "element$stage($a, 0, 0, $b, $arguments)"
                         : "element$stage($a & ~255ul, $a & 224, $a & 31, $b, $arguments)");
    expand(text, "$until(",
           has_batches_ ? "batch->stop = min((ulong)$a, (end + 31) & ~31ul);" : "");
    return detail::fill(text, holes,
                        {{"inputs", inputs_.of_kernel},
                         {"open", inputs_.opening},
                         {"parameters", inputs_.parameters},
                         {"arguments", inputs_.arguments},
                         {"poll", layout_.stoppable ? "if (*stop_flag != 0) return;" : ""},
                         {"linkage", linkage()},
                         {"each", layout_.units > 1 ? "EACH_UNIT " : ""},
                         {"stage", stage_}});
  }

  void add(std::string_view pattern, Holes holes = {}) { body_ += fill(pattern, holes); }
  /// Adds text that has no holes.
  void add_text(std::string_view text) { body_ += text; }

  /// Defines `State` and `element`.
  void write_map() {
    std::string members;
    for (std::size_t i = 0; i < fields(); ++i) append(members, {vector(field(i)), " f", i, ";\n"});
    add("typedef struct {\n  $members\n} $unit$stage;\n\n",
        {{"members", members}, {"unit", unit()}});
    if (layout_.units > 1) {
      add("#define UNITS $count\ntypedef struct {\n  Unit unit[UNITS];\n} State;\n\n",
          {{"count", layout_.units}});
    }
    if (map_.can_fault && is_new("report_fault")) {
      body_ += layout_.dialect == Dialect::ptx ? report_fault_ptx : report_fault_text;
    }
    if (layout_.gathers != Gathering::nothing) write_pending();
    if (layout_.team.members != 0) {
      write_teams();
    } else if (layout_.batch == 1 || !write_batches()) {
      write_element();
    }
  }

  [[nodiscard]] const std::string& text() const { return body_; }
  [[nodiscard]] const Graph& map() const { return map_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] int width() const { return static_cast<int>(layout_.width); }

  /// Whether it pays to have a second form of a loop, for arrays that are ALIGNED.
  [[nodiscard]] bool has_aligned_loads() const {
    return layout_.gpu && layout_.width > 1 && widest_load(map_) != 0;
  }

  /// The struct that has the fields, their number, and the type of each.
  [[nodiscard]] const char* unit() const { return layout_.units > 1 ? "Unit" : "State"; }
  [[nodiscard]] std::size_t fields() const { return map_.outputs.size() / layout_.units; }
  [[nodiscard]] Type field(std::size_t i) const { return map_[map_.outputs[i]].type; }

  /// On a GPU, a call that copies a State is longer than an inlined loop over its units. But lines
  /// would inline the map too often.
  [[nodiscard]] const char* linkage() const {
    const bool loops = layout_.gpu && layout_.units > 1 && !layout_.lines;
    return layout_.out_of_line && !loops ? "CLFOLD_NOINLINE" : "CLFOLD_INLINE";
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

  /// Whether nothing has been defined under this name yet. From then on, something has.
  bool is_new(std::string_view name) { return emitter_.is_new(name); }

  void write_pack() {
    if (!is_new("PACK")) return;
    const bool has_chunks = layout_.dialect == Dialect::cpu;
    if (has_chunks) add(pack_chunks_text);
    add(pack_text, {{"chunks", has_chunks ? "ifdef CHUNK" : "if 0"}});
  }

 private:
  static constexpr int steps_between_polls = 1024;  // Of a loop. A poll reads global memory.

  /// Replaces each `$name(a)` or `$name(a, b)` by `form`. An empty one removes the whole line.
  static void expand(std::string& text, std::string_view opening, std::string_view form) {
    for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
      const std::size_t first = at + opening.size();
      std::size_t comma = 0;
      std::size_t end = first;
      for (int depth = 1; depth != 0; ++end) {
        depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
        if (comma == 0 && (depth == 0 || (depth == 1 && text[end] == ','))) comma = end;
      }
      std::string a = text.substr(first, comma - first);
      if (contains(a, " ")) a = cat({"(", a, ")"});
      const std::string b = comma + 1 == end ? "" : text.substr(comma + 2, end - comma - 3);
      if (form.empty() && at != 0) at = text.rfind('\n', at);
      text.replace(
          at, end - at,
          detail::fill(form, {},
                       {{"a", a}, {"b", b}, {"stage", "$stage"}, {"arguments", "$arguments"}}));
    }
  }

  /// Makes the inputs of the map from the scalars `block`, `row` and `lane`. `x0` and `x1` are
  /// vectors of `spread` lanes, and are left out unless the `statements` may read them.
  std::string opening(int spread, std::string_view statements = "x0 x1") {
    std::string text;
    for (const Type type : {Type::u64, Type::u32}) {
      if (!contains(statements, type == Type::u64 ? "x0" : "x1")) continue;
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
    // The report of a fault reads the lanes, even in a map that does not.
    if (live_nodes(map_)[2] == '\0' && !layout_.tallies && !contains(statements, " = x2;"))
      return text;
    append(text, {"  const uint last_lane = access == EDGE ? (uint)min(end - 1 - block - row, "
                  "31ul) : 31;\n  ",
                  vector(Type::u32), " x2;\n"});
    // See `scalar_beside_vector` in runtime/quirks.hpp.
    for (int half = 0; half < halves(); ++half) {
      text += detail::fill(
          "  x2$half = lane + $iota;\n"
          "  if (access == EDGE) x2$half = min(x2$half, (uint$lanes)(last_lane));\n",
          {{"half", member(half)}, {"iota", iota(half)}, {"lanes", lanes()}});
      if (!layout_.tallies) continue;
      if (half == 0) append(text, {"  ", vector(Type::u32), " x", repeated_lanes_input, ";\n"});
      append(text, {"  x", repeated_lanes_input, member(half), " = x2", member(half), " != lane + ",
                    iota(half), " ? NONE : 0u;\n"});
    }
    return text;
  }

  /// `leave` is the statement that ends a function whose launch has been stopped.
  [[nodiscard]] std::string poll_in_loop(std::string_view leave) const {
    if (!layout_.stoppable) return "";
    return cat({"if (++steps % ", steps_between_polls, " == 0 && *stop_flag != 0) ", leave});
  }

  [[nodiscard]] BodyStyle style(const std::string& each_step, bool has_lanes) const {
    return {layout_.units > 1 ? "  state.unit[$unit].f$field = $value;\n"
                              : "  state.f$field = $value;\n",
            fields(),
            layout_.units,
            each_step.c_str(),
            has_lanes,
            Sharing::alone,
            layout_.gathers};
  }

  void close_inputs() {
    inputs_.add_data(map_);
    body_ += inputs_.definitions;
  }

  void write_element() {
    close_inputs();
    const std::string leave = fill("return (State$stage){0};");
    // Counted loops cost every element the same, but others may not.
    const bool is_uneven = map_.foreign || map_.has_uneven_loop;
    const std::string stop =
        cat({is_uneven ? cat({"if (*stop_flag != 0) ", leave, "\n"}) : "", "uint steps = 0;"});
    const std::string statements = emitter_.body(map_, width(), style(poll_in_loop(leave), true));
    add(element_text,
        {{"stop", layout_.stoppable ? stop : ""},
         {"opening", cat({map_.can_fault ? "  const ulong tile_start = block + row + lane;\n" : "",
                          opening(1, statements)})},
         {"body", statements}});
  }

  void write_pending() {
    const Type type = field(0);
    add_text(layout_.gpu ? pending_for_group(layout_.gathers, type, layout_.dialect)
                         : pending_for_vector(type, width(), vector(type), vector(Type::u64),
                                              vector(Type::i32)));
  }

  /// Defines the kernel `by_teams`, and an `element` that reads what that has saved.
  void write_teams() {
    close_inputs();
    const std::string poll = poll_in_loop("return;");
    const TeamShape& team = layout_.team;
    const BodyStyle saving{.output = "  if (writes) saved$field[at] = $value;\n",
                           .fields = map_.outputs.size(),
                           .each_step = poll.c_str(),
                           .has_lanes = true,
                           .sharing = sharing_of(team),
                           .unrolls = team.members == 1};
    const auto lanes_of_body = static_cast<int>(layout_.gpu ? team.width : row_size);
    add(team_kernel, {{"items", layout_.gpu ? team.members : 1},
                      {"width", team.width},
                      {"members", team_members(layout_)},
                      {"lanes", team_lanes(layout_, emitter_)},
                      {"fields", saved_fields(map_)},
                      {"body", emitter_.body(map_, lanes_of_body, saving)}});
    std::string loads;
    const int lanes = std::min(width(), 16);
    for (std::size_t i = 0; i < map_.outputs.size(); ++i) {
      emitter_.define_load(field(i), lanes);
      for (int half = 0; half < halves(); ++half) {
        append(loads, {"  state", layout_.units > 1 ? cat({".unit[", i / fields(), "]"}) : "", ".f",
                       i % fields(), member(half), " = load_", vector_name(field(i), lanes),
                       "(saved", i, ", at + ", 16 * half, ", last, access);\n"});
      }
    }
    add(saved_element_text, {{"fields", saved_fields(map_)}, {"loads", loads}});
  }

  /// Returns false if the map does not suit.
  bool write_batches() {
    BatchWriter batch(emitter_, map_, layout_.batch);
    if (!batch.is_usable()) return false;
    has_batches_ = true;
    inputs_.hand_on(fill("Batch$stage*"), "batch");
    inputs_.opening +=
        fill("Batch$stage batch[1];\nbatch->next = ~0ul;\nbatch->stop = batch->turns = 0;\n");
    close_inputs();
    if (width() > 1) write_pack();
    if (is_new("STRIDE")) {
      add("#define STRIDE $stride  // From one of a work-item's tiles to the next.\n\n",
          {{"stride", layout_.gpu ? "32" : "WIDTH"}});
    }
    const std::string inputs = cat({tile_position, opening(width())});
    add(batch_text,
        {{"tiles", layout_.batch},
         {"linkage", layout_.gpu ? "CLFOLD_INLINE" : "CLFOLD_NOINLINE"},
         {"stop", layout_.stoppable ? fill("$poll\nuint steps = 0;") : ""},
         {"result",
          layout_.stoppable ? fill("*stop_flag != 0 ? (State$stage){0} : state") : "state"},
         {"body", batch.text(inputs, stage_, style(poll_in_loop("return;"), false))}});
    return true;
  }

  const Graph& map_;
  Layout layout_;
  Emitter& emitter_;
  const char* stage_;
  MapInputs inputs_;
  bool has_batches_ = false;
  std::string body_;
};

CLFOLD_END
