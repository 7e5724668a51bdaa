// The reader of `opencl(...)` text, up to the function that it becomes.
#include "clfold/inputs/opencl/map.hpp"

#include "clfold/codegen/emitter.hpp"
#include "clfold/inputs/mapping.hpp"
#include "fuzz/fuzz.hpp"

void fuzz::run(std::string_view bytes) {
  using namespace clfold::detail;
  if (contains(bytes, "include")) return;  // No input may reach the disk.
  Graph graph;
  try {
    auto map = clfold::opencl(bytes).with("rate", 0.5);
    record_map<float>(graph, clfold::midpoints(0.F, 1.F, 8), map,
                      [](const auto& x, const Position& /*position*/) { return x; });
  } catch (const clfold::InvalidArgument&) {
    return;
  }
  for (const int width : {1, 32}) {
    Emitter emitter(Type::f32, width, Dialect::generic);
    require(contains(emitter.body(graph, width, {"$value"}), "user_map_"), "the map is called");
    require(contains(emitter.definitions(), "user_text("), "the map is defined");
  }
}
