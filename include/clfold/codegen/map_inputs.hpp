// The OpenCL C through which a map's inputs reach its statements.
#pragma once

#include <string>
#include <string_view>

#include "clfold/codegen/layout.hpp"
#include "clfold/codegen/order_check.hpp"
#include "clfold/core/text.hpp"

CLFOLD_BEGIN_COLD

/// `Launcher::bind` sets the kernel's arguments in the same order.
struct MapInputs {
  MapInputs(const Graph& map, const Layout& layout) {
    if (layout.stoppable) add(", ", "volatile __global const uint*", "stop_flag");
    if (map.can_fault) add(", ", "volatile __global uint*", "faults");
    if (map.can_fault && layout.dialect == Dialect::ptx) add(", ", "__global ulong*", "alarm");
    checks_order_ = can_check_in_passing(map, layout);
    if (checks_order_) of_kernel += each_searched(map, ", const uint checked$i");
    if (map.sweep.results != 0 || layout.team.members != 0) {
      add(new_line, "__global uchar*", "saved");
      add(", ", "const ulong", "saved_stride");
    }
    if (map.sweep.results != 0) {
      of_kernel += ", const uint first_result";
      opening = "const uint own_result = first_result + get_global_id(1);\n";
      hand_on("const uint", "own_result");
      add(", ", "const uint", "replicates");
    }
    if (map.can_fault && layout.dialect == Dialect::ptx) {
      opening += "ulong2* const held_fault = 0;\n";
      hand_on("ulong2*", "held_fault");
    }
    if (layout.lines) hand_on("const ulong", "line_start");
    if (layout.tallies) hand_on("Adder*", "adder");
    if (layout.gathers != Gathering::nothing) hand_on("Pending*", "pending");
    hides_offsets_ = layout.dialect == Dialect::ptx && (map.has_loop || layout.team.members != 0);
  }

  /// Adds a variable of the kernel.
  void hand_on(std::string_view type, std::string_view name) {
    append(parameters, {", ", type, " ", name});
    append(arguments, {", ", name});
  }

  /// Ends the lists with the map's arrays and numbers.
  void add_data(const Graph& map) {
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      add(new_line, cat({"__global const ", name_of(map.arrays[i].type), "* restrict"}),
          cat({"array", i}));
      append(of_kernel, {", const ulong offset", i});
      append(opening, {"array", i, " += offset", i, ";\n"});
      if (hides_offsets_) append(opening, {R"(__asm__("" : "+l"(array)", i, "));\n"});
      if (map.arrays[i].is_sparse) add(", ", "const ulong", cat({"stride", i}));
    }
    if (checks_order_) opening += order_check_in_passing(map);
    const bool in_buffer = has_numbers_in_buffer(map);
    if (in_buffer) add(new_line, "__global const ulong* restrict", "numbers");
    for (std::size_t i = 0; i < map.parameters.size(); ++i) {
      const Type given = map.parameters[i].type;
      const char* type = name_of(given == Type::mask ? Type::i32 : given);
      if (in_buffer) {
        append(definitions,
               {"#define p", i, " (*(__global const ", type, "*)(numbers + ", i, "))\n"});
      } else {
        add(i % 4 == 0 ? new_line : ", ", cat({"const ", type}), cat({"p", i}));
      }
    }
  }

  std::string of_kernel = "const ulong begin, const ulong end";
  std::string opening;                 // The kernel's first statements.
  std::string parameters = of_kernel;  // Of a function that computes the map.
  std::string arguments = "begin, end";
  std::string definitions;

 private:
  static constexpr const char* new_line = ",\n    ";

  // NVIDIA's compiler would add an array's offset to each index, in 64 bits.
  bool hides_offsets_ = false;
  bool checks_order_ = false;

  void add(const char* separator, std::string_view type, std::string_view name) {
    append(of_kernel, {separator, type, " ", name});
    append(parameters, {separator, type, " ", name});
    append(arguments, {", ", name});
  }
};

CLFOLD_END
