// Assembles a whole program around a map.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "clfold/codegen/map_writer.hpp"
#include "clfold/codegen/order_check.hpp"
#include "clfold/codegen/prune.hpp"
#include "clfold/codegen/record_load.hpp"
#include "clfold/codegen/sweep_stage.hpp"

CLFOLD_BEGIN_COLD

/// Statements that fold the vector `v<width>` of `type` by halves, down to `v1`.
inline std::string fold_by_halves(Type type, int width, const char* step) {
  std::string text;
  for (; width > 1; width /= 2) {
    text +=
        fill(step, {{"type", vector_name(type, width / 2)}, {"half", width / 2}, {"whole", width}});
  }
  return text;
}

/// The suffix that makes a vector of `lanes`, whose lane k is lane `from(k)` of another.
template <class From>
std::string swizzle(int lanes, const From& from) {
  const auto digit = [&](int k) { return hexadecimal(static_cast<unsigned>(from(k))); };
  return cat({".s", each_lane(lanes, "", digit)});
}

/// A job adds its tile primitives and kernels to what the constructor has written. map_writer.hpp
/// lists what their text may use.
class ProgramWriter : public MapWriter {
 public:
  /// `accumulator` is the program's TYPE1. The `prelude` defines what the map's effects need.
  ProgramWriter(const Graph& map, Type accumulator, const Layout& layout,
                std::string_view prelude = "")
      : MapWriter(map, layout, own_emitter_),
        own_emitter_(accumulator, width(), layout.dialect, layout.rounding),
        uses_double_(map.uses_double || accumulator == Type::f64) {
    own_emitter_.define(
        "// How an array is read: the last row may be incomplete.\n"
        "enum { ALIGNED, UNALIGNED, EDGE };\n\n");
    if (map.sweep.results != 0) own_emitter_.use_layers();
    Layout reading = layout;
    if (layout.team.members != 0) reading.width = 1;
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      const Array& array = map.arrays[i];
      if (array.is_huge_table()) own_emitter_.expect_huge_tables();
      if (array.has_records) {
        add_text(RecordLoad::all(map, reading, i));
      } else if (!array.is_table) {
        own_emitter_.define_load(array.type, static_cast<int>(std::min(reading.width, 16U)));
      }
    }
    add_text(prelude);
    if (map.sweep.exists) add_text(simulation_text(map, layout, own_emitter_));
    write_map();
    add_text(order_check_text(map, layout.dialect));
  }

  [[nodiscard]] bool uses_double() const { return uses_double_; }

  /// The statements of a graph, as `Emitter::body` gives them.
  std::string body(const Graph& graph, int width, const BodyStyle& style) {
    uses_double_ = uses_double_ || graph.uses_double;
    return own_emitter_.body(graph, width, style);
  }

  /// The whole program, but for the options that the device needs.
  [[nodiscard]] ProgramText finish() const {
    return {cat({preamble(uses_double_), own_emitter_.definitions(), "#define WIDTH ", width(),
                 "  // Lanes that a work-item holds at once; a row has 32.\n\n", pruned(text())}),
            type_defines(own_emitter_.accumulator(), static_cast<int>(layout().nominal))};
  }

 private:
  Emitter own_emitter_;
  bool uses_double_;
};

CLFOLD_END
