// A sample's stream in scalar OpenCL C, for `opencl(...)` text that draws in loops or functions.
// It hands out words as `Rng` does outside any branch.
#pragma once

#include <cstddef>
#include <string>

#include "clfold/codegen/emitter.hpp"
#include "clfold/inputs/opencl/draw_source.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* stream_pattern = R"(typedef struct {
$state  uint mirror;
  ulong block;
  uint words[$count];
  uint left;
  $drawn spare;
  bool has_spare;
} clfold_Stream;

CLFOLD_INLINE uint clfold_word(clfold_Stream* s) {
  if (s->left == 0) {
    $step;
    s->left = $count;
  }
  --s->left;
  const uint word = s->words[0];
  for (int k = 1; k < $count; ++k) s->words[k - 1] = s->words[k];
  return word;
}

CLFOLD_INLINE uint clfold_bits(clfold_Stream* s) { return clfold_word(s) ^ s->mirror; }

CLFOLD_INLINE $variate clfold_uniform(clfold_Stream* s) {
  const uint $words;
  const $variate u = ($variate)$uniform($names);
  return $bounded;
}

CLFOLD_INLINE $variate clfold_exponential(clfold_Stream* s) {
  const uint $words;
  return ($variate)$exponential($names);
}

CLFOLD_INLINE $variate clfold_normal(clfold_Stream* s) {
  $drawn z = s->spare;
  if (!s->has_spare) {
    const uint a = clfold_word(s), b = clfold_word(s)$more;
    $normals($pair, &z, &s->spare);
  }
  s->has_spare = !s->has_spare;
  return ($variate)(s->mirror ? -z : z);
}

)";

/// Defines `clfold_Stream`, whose first members are those of `stream.start`, and its draws.
inline void define_stream(Emitter& emitter, const TextStream& stream) {
  const Graph& step = stream.step.graph;
  const std::size_t fields = stream.start.size() - 1;
  const std::size_t count = step.outputs.size() - fields;
  std::string state;
  std::string given;
  std::string taken;
  for (std::size_t i = 0; i < count; ++i) append(taken, {", &s->words[", i, "]"});
  for (std::size_t i = 0; i < fields; ++i) {
    append(state, {"  ", name_of(step.nodes[i + 1].type), " state", i, ";\n"});
    append(given, {", s->state", i});
    append(taken, {", &s->state", i});
  }
  const bool returns = step.outputs.size() == 1;
  const std::string call = cat({returns ? "s->words[0] = " : "", emitter.function(stream.step, 1),
                                "(s->block++", given, returns ? "" : taken, ")"});
  const auto variate = [&](const char* kind) {
    return emitter.function(stream.find_variate(cat({kind, "_", name_of(stream.drawn)})), 1);
  };
  // Named one by one, so that every compiler writes the definitions in the same order.
  const std::string uniform = variate("uniform");
  const std::string exponential = variate("exponential");
  const std::string normals = variate("normals");
  const bool wide = stream.drawn == Type::f64;
  emitter.define(
      fill(stream_pattern,
           {{"state", state},
            {"count", count},
            {"drawn", name_of(stream.drawn)},
            {"variate", name_of(stream.variate)},
            {"step", call},
            {"words", wide ? "a = clfold_bits(s), b = clfold_bits(s)" : "a = clfold_bits(s)"},
            {"names", wide ? "a, b" : "a"},
            {"more", wide ? ", c = clfold_word(s), d = clfold_word(s)" : ""},
            {"pair", wide ? "a, b, c, d" : "a, b"},
            {"bounded", wide && stream.variate == Type::f32 ? "u < 1 ? u : 0x1.fffffep-1f" : "u"},
            {"uniform", uniform},
            {"exponential", exponential},
            {"normals", normals}}));
}

CLFOLD_END
