// The portable math and the generators for users' kernels, emitted from the graphs that maps use.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/catalogue.hpp"
#include "clfold/kernel/math_names.hpp"
#include "clfold/kernel/tokens.hpp"

CLFOLD_BEGIN_COLD

inline bool is_random_name(std::string_view name) {
  return is_one_of(name,
                   "philox threefry mwc uniform_float uniform_double exponential_float "
                   "exponential_double normals_float normals_double");
}

[[noreturn]] inline void refuse_helper(std::string_view name, const char* modifier) {
  fail<InvalidArgument>(
      {"the source uses clfold_", name, "; call ", modifier, "() on its KernelSource"});
}

/// The random function `name` with the parameters that users give it.
inline std::string_view random_wrapper(std::string_view name) {
  if (name == "philox" || name == "threefry") {
    return R"(uint4 clfold_$name(ulong seed, ulong sample, ulong block) {
  uint a, b, c, d;
  $emitted(block, block >> 32, sample, sample >> 32, seed, seed >> 32, &a, &b, &c, &d);
  return (uint4)(a, b, c, d);
})";
  }
  if (name == "mwc") {
    return R"(uint clfold_$name(uint2* state) {
  uint word, z, w;
  $emitted((*state).x, (*state).y, &word, &z, &w);
  *state = (uint2)(z, w);
  return word;
})";
  }
  if (name == "normals_float") {
    return R"(float2 clfold_$name(uint2 words) {
  float a, b;
  $emitted(words.x, words.y, &a, &b);
  return (float2)(a, b);
})";
  }
  if (name == "normals_double") {
    return R"(double2 clfold_$name(uint4 words) {
  double a, b;
  $emitted(words.x, words.y, words.z, words.w, &a, &b);
  return (double2)(a, b);
})";
  }
  return name.ends_with("float")
             ? "float clfold_$name(uint word) { return $emitted(word); }"
             : "double clfold_$name(uint2 words) { return $emitted(words.x, words.y); }";
}

inline void define_random_wrapper(Emitter& emitter, const Catalogue& random,
                                  std::string_view name) {
  const Type drawn = name.ends_with("double") ? Type::f64 : Type::f32;
  const std::string emitted = emitter.function(random.find(name, drawn), 1);
  emitter.define(cat({"CLFOLD_INLINE ",
                      fill(random_wrapper(name), {{"name", name}, {"emitted", emitted}}), "\n\n"}));
}

/// The `clfold_...` functions that the tokens mention. A math function is overloaded for the
/// floating scalars and vectors that they name, and for `type` at `width`.
inline std::string library_helpers(const std::vector<Token>& tokens, Type type, int width,
                                   bool has_fp64, Rounding rounding, const Catalogue& math,
                                   const Catalogue& random) {
  const bool uses_double = has_fp64 && (type == Type::f64 || mentions_double(tokens));
  Emitter emitter(type, 1, Dialect::generic, rounding);
  for (const Token& token : tokens) {
    if (!token.text.starts_with("clfold_") || !emitter.is_new(token.text) ||
        defines_function(tokens, token.text)) {
      continue;
    }
    const std::string_view name = token.text.substr(7);
    if (is_random_name(name)) {
      if (!random) refuse_helper(name, "with_generators");
      define_random_wrapper(emitter, random, name);
    }
    if (prefixed_math_name(token.text).empty()) continue;
    if (!math) refuse_helper(name, "with_math");
    for (const Type real : {Type::f32, Type::f64}) {
      if (real == Type::f64 && !uses_double) continue;
      for (const int lanes : {1, 2, 4, 8, 16}) {
        if (lanes == 1 || (real == type && lanes == std::min(width, 16)) ||
            mentions(tokens, vector_name(real, lanes))) {
          define_overload(emitter, math.find(name, real), name, lanes);
        }
      }
    }
  }
  return emitter.definitions();
}

CLFOLD_END
