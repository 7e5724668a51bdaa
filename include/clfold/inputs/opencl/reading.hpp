// Tells what kind of text an `opencl(...)` map has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/math_names.hpp"
#include "clfold/kernel/tokens.hpp"

CLFOLD_BEGIN_WARM

inline bool is_expression(const std::vector<Token>& tokens) { return !mentions(tokens, "return"); }

inline bool has_loop(const std::vector<Token>& tokens) {
  return mentions(tokens, "for") || mentions(tokens, "while") || mentions(tokens, "goto");
}

/// The names of the functions that the text defines: none for an expression or a body.
inline std::vector<Token> defined_functions(const std::vector<Token>& tokens) {
  std::vector<Token> found;
  const Token* candidate = nullptr;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (depth == 0 && text == "return") return {};
    if (depth == 0 && text == "(") {
      const bool declares = i >= 2 && tokens[i - 1].kind == Token::Kind::name &&
                            tokens[i - 2].kind == Token::Kind::name && tokens[i - 2].text != "else";
      candidate = declares ? &tokens[i - 1] : nullptr;
    }
    if (depth == 0 && text == "{" && i > 0 && tokens[i - 1].text == ")" && candidate != nullptr) {
      found.push_back(*candidate);
    }
    if (text == "(" || text == "{") ++depth;
    if (text == ")" || text == "}") --depth;
  }
  return found;
}

inline bool is_double_literal(const Token& token) {
  const std::string_view text = token.text;
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  return token.kind == Token::Kind::number && !contains("fF", text.substr(text.size() - 1)) &&
         text.find_first_of(is_hexadecimal ? "pP" : ".eE") != std::string_view::npos;
}

/// The portable function that `token` may name, or nothing. `all` has the included files' tokens
/// too.
inline std::string_view math_name_of(std::string_view token, const std::vector<Token>& all) {
  if (is_basic_math_name(token)) return token;
  const std::string_view name = prefixed_math_name(token);
  return name.empty() || defines_function(all, token) ? "" : name;
}

/// Whether the text is only floating arithmetic in `type` on the arguments in `signature`.
inline bool is_arithmetic(const std::vector<Token>& tokens, std::string_view signature, Type type) {
  const std::string known = cat(
      {"sqrt fabs fma floor ceil trunc rint M_PI_F ", type == Type::f64 ? "M_PI " : "", signature});
  bool plain = true;
  int depth = 0;
  for (const Token& token : tokens) {
    depth += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    if (token.kind == Token::Kind::name) {
      plain = plain && (is_basic_math_name(token.text) || !prefixed_math_name(token.text).empty() ||
                        is_one_of(token.text, known));
    } else if (token.kind != Token::Kind::number) {
      plain = plain && contains("+-*/(),", token.text) && (token.text != "," || depth > 0);
    }
  }
  return plain;
}

CLFOLD_END
