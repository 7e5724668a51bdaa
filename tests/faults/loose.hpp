// Spoils a program's float divisions and square roots as far as OpenCL allows a driver to.
#pragma once

#include <clfold/kernel/tokens.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace test::layer {

/// `nudge` moves a float by up to 3 ulp, and `wobble` is 1 or a neighbour. Both leave other types
/// alone.
inline const std::string loose_helpers = [] {
  std::string text = R"(#define LOOSE static inline __attribute__((overloadable))
#define LOOSE_PICK(x, n, choices) as_int##n((as_uint##n(x) * 2654435761u >> 16) % choices - choices / 2)
#define LOOSE_OTHER(T) LOOSE T nudge(T x) { return x; } LOOSE int wobble(T x) { return 1; }
#define LOOSE_WIDTH(n) \
  LOOSE float##n nudge(float##n x) { \
    return isnormal(x) ? as_float##n(as_int##n(x) + LOOSE_PICK(x, n, 7u)) : x; } \
  LOOSE float##n wobble(float##n x) { return 1 + convert_float##n(LOOSE_PICK(x, n, 3u)) * 0x1p-23f; } \
  LOOSE_OTHER(int##n) LOOSE_OTHER(uint##n) LOOSE_OTHER(long##n) LOOSE_OTHER(ulong##n) \
  LOOSE_OTHER(double##n)
)";
  for (const char* lanes : {"", "2", "4", "8", "16"}) {
    clfold::detail::append(text, {"LOOSE_WIDTH(", lanes, ")\n"});
  }
  return text;
}();

/// Nudges each `sqrt` and reciprocal, and wobbles each other quotient whose divisor is a name.
inline std::string loosened(std::string_view source) {
  using clfold::detail::cat;
  using clfold::detail::Token;
  const std::vector<Token> tokens = clfold::detail::tokenize(source);
  const auto text = [&](std::size_t i) { return i < tokens.size() ? tokens[i].text : ""; };
  const auto span = [&](std::size_t first, std::size_t last) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a range of two pointers.
    return std::string_view(text(first).data(), text(last).data() + text(last).size());
  };
  const auto closing = [&](std::size_t i) {
    for (int depth = 0; (depth += int{text(i) == "("} - int{text(i) == ")"}) != 0;) ++i;
    return i;
  };
  std::string out;
  const char* copied = source.data();
  const auto replace = [&](std::size_t first, std::size_t last, const std::string& with) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a range of two pointers.
    out.append(copied, text(first).data()).append(with);
    copied = text(last).data() + text(last).size();
  };
  for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
    std::size_t last = i;
    if (text(i) == "sqrt" && text(i + 1) == "(") {
      last = closing(i + 1);
      replace(i, last, cat({"nudge(", span(i, last), ")"}));
    } else if (text(i) == "1.0f" && text(i + 1) == "/" && text(i + 3) == ";") {
      last = i + 2;
      replace(i, last, cat({"nudge(", span(i, last), ")"}));
    } else if (text(i) == "/" && (text(i + 1) == "(" || tokens[i + 1].kind == Token::Kind::name)) {
      last = text(i + 1) == "(" ? closing(i + 1) : i + 1;
      while (text(last + 1) == ".") last += 2;
      if (text(last + 1) == "(" || text(last + 1) == "[") continue;
      replace(i, last, cat({span(i, last), " * wobble(", span(i + 1, last), ")"}));
    }
    i = last;
  }
  return out.append(copied, source.data() + source.size());
}

}  // namespace test::layer
