// Applies `user_text`, the function that an `opencl(...)` map becomes, to whole vectors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clfold/codegen/emitter.hpp"

CLFOLD_BEGIN_COLD

/// The function `name`, on vectors of `width` lanes.
struct LaneCalls {
  std::string_view name;
  Type result;
  int width;
  std::vector<Type> arguments{};

  /// With one call for every `lanes` lanes, which lets the compiler put them on vectors again.
  std::string written_out(Emitter& emitter, int lanes) const {
    std::string calls;
    for (int lane = 0; lane < width; lane += lanes) {
      std::string member = width < 32 ? "" : lane < 16 ? ".lo" : ".hi";
      if (lanes == 1 && width > 1) {
        append(member, {".s", hexadecimal(static_cast<unsigned>(lane) % 16)});
      }
      const bool opens_half = width == 32 && lanes == 1 && lane % 16 == 0;
      if (lane != 0) calls += opens_half ? "),\n      " : ",\n      ";
      if (opens_half) append(calls, {"(", vector_name(result, 16), ")("});
      calls += call(member);
    }
    if (width == 32 && lanes == 1) calls += ")";
    return cat({"CLFOLD_INLINE ", heading(emitter, "x"), " {\n  return (",
                emitter.type_name(result, width), width == 32 ? "){" : ")(", calls,
                width == 32 ? "};\n}\n\n" : ");\n}\n\n"});
  }

  /// With one call in all. A kernel has several copies of its map, and the compiler's time grows
  /// faster than the number of lanes that are written out in them.
  std::string as_loop(Emitter& emitter) const {
    const auto lanes_of = [&](Type type) {
      return cat({"  union { ", emitter.type_name(type, width), " whole; ", name_of(type), " lane[",
                  width, "]; }"});
    };
    std::string unions;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      append(unions, {lanes_of(arguments[i]), " x", i, " = {whole", i, "};\n"});
    }
    // See `narrow_vectoriser` in runtime/quirks.hpp.
    const std::string hint = emitter.dialect() == Dialect::cpu
                                 ? cat({"#pragma clang loop vectorize_width(", width, ")\n"})
                                 : "";
    return fill(
        R"(CLFOLD_INLINE $heading {
$arguments$result y;
$hint  for (int k = 0; k < $width; ++k) y.lane[k] = $call;
  return y.whole;
}

)",
        {{"heading", heading(emitter, "whole")},
         {"arguments", unions},
         {"result", lanes_of(result)},
         {"width", width},
         {"call", call(".lane[k]")},
         {"hint", hint}});
  }

 private:
  std::string heading(Emitter& emitter, const char* stem) const {
    std::string text = cat({emitter.type_name(result, width), " ", name, "("});
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      append(text, {i == 0 ? "" : ", ", emitter.type_name(arguments[i], width), " ", stem, i});
    }
    return text += ")";
  }

  [[nodiscard]] std::string call(std::string_view member) const {
    std::string text = "user_text(";
    for (std::size_t i = 0; i < arguments.size(); ++i)
      append(text, {i == 0 ? "x" : ", x", i, member});
    return text += ")";
  }
};

CLFOLD_END
