// Tells what kind of text an `opencl(...)` map has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/catalogues.hpp"
#include "clfold/kernel/tokens.hpp"

namespace clfold::detail {

inline bool is_expression(const std::vector<Token>& tokens) { return !mentions(tokens, "return"); }

inline bool is_double_literal(const Token& token) {
  const std::string_view text = token.text;
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  return token.kind == Token::Kind::number && !contains("fF", text.substr(text.size() - 1)) &&
         text.find_first_of(is_hexadecimal ? "pP" : ".eE") != std::string_view::npos;
}

/// Whether the text is only floating arithmetic in `type` on the arguments in `signature`.
CLFOLD_COLD inline bool is_arithmetic(const std::vector<Token>& tokens, std::string_view signature,
                                      Type type) {
  const std::string known = cat({" sqrt fabs fma floor ceil trunc rint M_PI_F ",
                                 type == Type::f64 ? "M_PI " : "", signature});
  bool plain = true;
  int depth = 0;
  for (const Token& token : tokens) {
    depth += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    if (token.kind == Token::Kind::name) {
      plain =
          plain && (is_portable_name(token.text) || contains(known, cat({" ", token.text, " "})));
    } else if (token.kind != Token::Kind::number) {
      plain = plain && contains("+-*/(),", token.text) && (token.text != "," || depth > 0);
    }
  }
  return plain;
}

}  // namespace clfold::detail
