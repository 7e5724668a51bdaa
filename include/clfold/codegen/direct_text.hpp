// Turns the kernels of a CPU's program into functions that the host can call.
//
// Such a kernel has no barriers, so it is a function of its work-item. The one kernel that is left
// hands out the functions' addresses. OpenCL C has no function pointers, but a symbol can be
// declared a second time, as data.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/core/fill.hpp"
#include "clfold/core/text.hpp"

CLFOLD_BEGIN_COLD

/// What a kernel's text may ask about its work-item. Each is a group of its own.
inline constexpr const char* direct_item_text =
    R"(#define get_global_id(dimension) ((dimension) == 0 ? own_item : own_layer)
#define get_group_id get_global_id
#define get_local_id(dimension) 0ul
#define get_num_groups(dimension) all_items

)";

/// The arguments lie one after another, each at a multiple of 8 bytes.
inline constexpr const char* direct_entry_text = R"(
typedef struct {
  $members
} Arguments_$name;

__attribute__((noinline, used)) void call_$name(__global const Arguments_$name* given, const ulong item,
    const ulong layer, const ulong items) {
  $name($arguments item, layer, items);
}
extern constant char address_of_$name __asm__("call_$name");
)";

/// Shows that a call passes what it should, and that it keeps denormals. See `DirectCode::works`.
inline constexpr const char* direct_probe_text = R"(
__kernel void direct_probe(const uchar small, __global ulong* out, const float tiny, const ulong large) {
  out[get_global_id(0)] = large * small + as_uint(tiny + tiny) + get_global_id(1) * get_num_groups(0);
}
)";

// PoCL drops a function that no kernel calls, so this one could call them all. PoCL 7.1 inlines
// them, and its compiler crashes on their loops unless these may differ between work-items.
inline constexpr const char* direct_addresses_text = R"(
#undef get_global_id
__kernel void addresses(__global ulong* out) {
  out += get_global_id(0);
  $stores
  if (out[$count] == 0) return;
  $calls
}
)";

/// Whether users' text asks for something that only a launch provides.
inline bool needs_launch(std::string_view text) {
  for (const char* word : {"get_", "printf", "barrier", "kernel", "_group", "local", "fence"}) {
    if (contains(text, word)) return true;
  }
  return false;
}

struct DirectText {
  explicit DirectText(std::string_view kernels) : source(direct_item_text) {
    constexpr std::string_view opening = "\n__kernel void ";
    const std::string all = cat({kernels, direct_probe_text});
    std::string_view rest = all;
    for (std::size_t at = 0; (at = rest.find(opening)) != std::string_view::npos;) {
      source += rest.substr(0, at + 1);
      rest.remove_prefix(at + opening.size());
      const std::size_t size = rest.find("\n}\n") + 3;
      add_function(rest.substr(0, size));
      source += '\n';
      rest.remove_prefix(size - 1);
    }
    std::string stores;
    std::string calls;
    for (std::size_t i = 0; i < names.size(); ++i) {
      append(stores, {"out[", i, "] = (ulong)&address_of_", names[i], ";\n"});
      append(calls, {"call_", names[i], "((__global void*)out, out[0], out[1], out[2]);\n"});
    }
    append(source, {rest, fill(direct_addresses_text,
                               {{"stores", stores}, {"calls", calls}, {"count", names.size()}})});
  }

  std::string source;
  std::vector<std::string> names;  // Of the kernels, with the probe last.

 private:
  /// `kernel` starts with its name.
  void add_function(std::string_view kernel) {
    const std::size_t first = kernel.find('(') + 1;
    const std::size_t end = kernel.find(") {");
    names.emplace_back(kernel.substr(0, first - 1));
    std::string members;
    std::string arguments;
    for (std::string_view list = kernel.substr(first, end - first); !list.empty();) {
      list.remove_prefix(list.find_first_not_of(", \n"));
      const std::string_view parameter = list.substr(0, list.find(','));
      append(members, {parameter, " __attribute__((aligned(8)));\n"});
      append(arguments, {"given->", last_name(parameter), ", "});
      list.remove_prefix(parameter.size());
    }
    arguments.pop_back();
    append(source,
           {"CLFOLD_INLINE void ", kernel.substr(0, end),
            ",\n    const ulong own_item, const ulong own_layer, const ulong all_items",
            kernel.substr(end),
            fill(direct_entry_text,
                 {{"name", names.back()}, {"members", members}, {"arguments", arguments}})});
  }
};

CLFOLD_END
