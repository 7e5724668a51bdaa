// Splits users' OpenCL C into tokens, to learn which names it mentions.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"

CLFOLD_BEGIN_WARM

/// The most bytes of a kernel's text, with the files that it includes.
inline constexpr std::size_t source_limit = std::size_t{16} << 20U;

struct Token {
  enum class Kind { name, number, string, symbol };
  Kind kind;
  std::string_view text;  // Points into the scanned text.
};

inline bool is_identifier(std::string_view text) {
  bool valid = !text.empty() && !is_digit(text[0]);
  for (const char c : text) valid = valid && is_name_character(c);
  return valid;
}

/// The token that `rest` starts with. Each symbol is one character.
inline Token first_token(std::string_view rest) {
  std::size_t end = 1;
  if (rest[0] == '"' || rest[0] == '\'') {
    while (end < rest.size() && rest[end] != rest[0] && rest[end] != '\n') {
      end += rest[end] == '\\' ? 2U : 1U;
    }
    return {Token::Kind::string, rest.substr(0, end + 1)};
  }
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    while (end < rest.size() &&
           (is_name_character(rest[end]) || rest[end] == '.' ||
            (contains("+-", rest.substr(end, 1)) && contains("eEpP", rest.substr(end - 1, 1))))) {
      ++end;
    }
    return {Token::Kind::number, rest.substr(0, end)};
  }
  if (!is_name_character(rest[0])) return {Token::Kind::symbol, rest.substr(0, 1)};
  while (end < rest.size() && is_name_character(rest[end])) ++end;
  return {Token::Kind::name, rest.substr(0, end)};
}

/// The length of the comment that `rest` starts with, or 0.
inline std::size_t comment_length(std::string_view rest) {
  if (rest.starts_with("//")) return std::min(rest.find('\n'), rest.size());
  return rest.starts_with("/*") ? std::min(rest.find("*/", 2), rest.size() - 2) + 2 : 0;
}

/// The tokens of `text`, without white space and comments.
inline std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    std::size_t length = comment_length(text);
    if (length == 0 && !contains(" \t\r\n\f\v", text.substr(0, 1))) {
      tokens.push_back(first_token(text));
      length = tokens.back().text.size();
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return tokens;
}

inline bool mentions(const std::vector<Token>& tokens, std::string_view name) {
  for (const Token& token : tokens) {
    if (token.text == name) return true;
  }
  return false;
}

/// Whether the text defines a function or macro called `name`, which then takes the place of the
/// library's.
inline bool defines_function(const std::vector<Token>& tokens, std::string_view name) {
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const Token& before = tokens[i - 1];
    const bool is_macro_body = i > 1 && tokens[i - 2].text == "define";
    if (tokens[i].text == name && before.kind == Token::Kind::name && before.text != "return" &&
        before.text != "else" && !is_macro_body) {
      return true;
    }
  }
  return false;
}

/// Whether the text names `double`, one of its vectors, or a conversion to them.
inline bool mentions_double(const std::vector<Token>& tokens) {
  for (const Token& token : tokens) {
    std::string_view name = token.text;
    if (name.starts_with("convert_")) name.remove_prefix(8);
    if (name.starts_with("as_")) name.remove_prefix(3);
    if (name == "double" || (name.starts_with("double") && is_digit(name[6]))) return true;
  }
  return false;
}

CLFOLD_END
