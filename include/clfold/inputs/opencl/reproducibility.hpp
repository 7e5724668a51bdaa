// Whether a device keeps the promise for the float arithmetic in `opencl(...)` text.
#pragma once

#include <string>
#include <string_view>

#include "clfold/ir/graph.hpp"
#include "clfold/kernel/division_rewriter.hpp"
#include "clfold/runtime/build_settings.hpp"
#include "clfold/runtime/device.hpp"

CLFOLD_BEGIN_WARM

/// Whether the token is a literal, a type, a conversion or a constant in float.
inline bool brings_float(const Token& token) {
  const std::string word = lower_case(token.text);
  if (token.kind != Token::Kind::number) {
    return contains(word, "float") || token.text.starts_with("FLT_") || token.text.ends_with("_F");
  }
  return word.ends_with('f') &&
         word.find_first_of(word.starts_with("0x") ? "p" : ".e") < word.size();
}

/// Why the graph's text, with the files that it includes, might give other bits on this device, or
/// null. A text can use floats where the graph around it has none.
inline const char* why_text_not_reproducible(const Graph& graph, const Device& device) {
  if (!graph.foreign) return nullptr;
  const std::string_view text = graph.foreign->text;
  bool has_floats = graph.uses_float;
  for (const Token& token : tokenize(text)) has_floats = has_floats || brings_float(token);
  if (!has_floats) return nullptr;
  if (const char* reason = why_not_reproducible(device, Type::f32)) return reason;
  if (rounding_of(device.info()) == Rounding::driver || DivisionRewriter(text).rewritten()) {
    return nullptr;
  }
  return "its float division and square root are loose, and the library cannot replace them in "
         "this opencl(...) text";
}

CLFOLD_END
