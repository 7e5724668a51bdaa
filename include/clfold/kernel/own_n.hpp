// Lets users' text have its own `N`, although every program is built with `-D N=width`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/build_log.hpp"
#include "clfold/kernel/reserved_names.hpp"

CLFOLD_BEGIN_COLD

/// What the library's `N` is to a text.
enum class MeaningOfN : std::uint8_t {
  macro,
  constant,  // Which a parameter or variable hides, and a member does not disturb.
  absent,    // The text has an `N` at file scope.
};

/// Whether the token at `i` follows a type, as in `int N` and `float* N`.
inline bool follows_type(const std::vector<Token>& tokens, std::size_t i) {
  std::size_t first = i;
  while (first > 0 && tokens[first - 1].text == "*") --first;
  if (first == 0 || tokens[first - 1].kind != Token::Kind::name) return false;
  const std::string_view type = tokens[first - 1].text;
  if (first < i) return is_number_type(type) || is_one_of(type, "TYPE1 void const");
  // The last word of a directive, and the first of the next line, only seem to be neighbours.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a range of two pointers.
  const std::string_view between(type.data(), tokens[i].text.data());
  const auto before = [&](std::size_t back) { return i >= back ? tokens[i - back].text : ""; };
  return !is_one_of(type, "return case else do sizeof defined unroll") && before(2) != "#" &&
         before(2) != "define" && (!contains(between, "\n") || is_number_type(type));
}

/// `e` for the brace of an enum's list, and a space for any other bracket.
inline char scope_opened_at(const std::vector<Token>& tokens, std::size_t i) {
  const bool follows_enum = tokens[i - 1].text == "enum" || (i > 1 && tokens[i - 2].text == "enum");
  return tokens[i].text == "{" && follows_enum ? 'e' : ' ';
}

/// Goes by how the text declares `N`. Macros can mislead it, so the compiler has the last word.
inline MeaningOfN likely_meaning_of_n(const std::vector<Token>& tokens) {
  // A letter for each open bracket: `d` within a declaration, `e` within an enum's list.
  std::string scopes = " ";
  MeaningOfN found = MeaningOfN::macro;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    const std::string_view last = tokens[i - 1].text;
    if (is_one_of(text, "( [ {")) {
      scopes += scope_opened_at(tokens, i);
    } else if (is_one_of(text, ") ] }")) {
      if (scopes.size() > 1) scopes.pop_back();
      if (text == "}" && scopes.size() == 1) scopes = " ";
    } else if (text == ";") {
      scopes.back() = ' ';
    } else if (tokens[i].kind == Token::Kind::name) {
      const bool is_typed = follows_type(tokens, i);
      if (is_typed) scopes.back() = 'd';
      const bool is_listed = scopes.back() != ' ' && (last == "," || last == "{");
      if (text != "N" || (!is_typed && !is_listed)) continue;
      if (scopes.size() == (scopes.back() == 'e' ? 2U : 1U)) return MeaningOfN::absent;
      found = MeaningOfN::constant;
    }
  }
  return found;
}

/// The likely one first. At most one of them builds, or else they mean the same.
inline std::vector<MeaningOfN> meanings_of_n_to_try(const std::vector<Token>& tokens) {
  std::vector names{likely_meaning_of_n(tokens)};
  for (const MeaningOfN other : {MeaningOfN::macro, MeaningOfN::constant, MeaningOfN::absent}) {
    if (other != names[0] && mentions(tokens, "N")) names.push_back(other);
  }
  return names;
}

/// Takes a line off the front of `text`, with those that a backslash or a comment joins to it.
/// `next` moves past its tokens.
inline std::string_view take_whole_line(std::string_view& text, const std::vector<Token>& tokens,
                                        std::size_t& next) {
  std::size_t end = 0;
  for (bool is_joined = false; end < text.size() && (text[end] != '\n' || is_joined);) {
    const std::string_view rest = text.substr(end);
    if (next < tokens.size() && tokens[next].text.data() == rest.data()) {
      is_joined = tokens[next].text == "\\";
      end += tokens[next++].text.size();
    } else {
      is_joined = is_joined && rest[0] != '\n';
      end += std::max<std::size_t>(comment_length(rest), 1);
    }
  }
  const std::string_view line = text.substr(0, end + 1);
  text.remove_prefix(line.size());
  return line;
}

/// The name of the directive that the line starts, or "".
inline std::string_view directive_of(const std::vector<Token>& line) {
  return line.size() > 1 && line[0].text == "#" ? line[1].text : "";
}

/// `text`, in which the library's `N` is `name`. Conditions see the macro in any case, since they
/// would take any other `N` for 0.
inline std::string with_meaning_of_n(std::string_view text, MeaningOfN name, int width) {
  const std::vector<Token> tokens = tokenize(text);
  if (!mentions(tokens, "N")) return cat({text});
  bool has_own_macro = false;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    has_own_macro =
        has_own_macro || (tokens[i].text == "N" && is_one_of(tokens[i - 1].text, "define undef"));
  }
  const bool lends_macro = name != MeaningOfN::macro && !has_own_macro;
  std::string out = name == MeaningOfN::macro ? "" : "#undef N\n";
  if (name == MeaningOfN::constant) append(out, {"enum { N = ", width, " };\n"});
  std::size_t number = 1;  // Of the next line, as the compiler counts.
  const auto insert = [&](std::string_view line) { append(out, {line, "\n#line ", number, "\n"}); };
  for (std::size_t next = 0; !text.empty();) {
    const std::size_t first = next;
    const std::string_view line = take_whole_line(text, tokens, next);
    const std::vector<Token> words(tokens.data() + first, tokens.data() + next);
    const std::string_view directive = directive_of(words);
    const bool opens = directive.starts_with("if");
    // Without this, `-Werror` would refuse the text's own macro as a redefinition.
    if (directive == "define" && words.size() > 2 && words[2].text == "N") insert("#undef N");
    if (lends_macro && opens) insert(cat({"#define N ", width}));
    out += line;
    number += line_count(line);
    if (directive == "line" && words.size() > 2) {
      std::string_view digits = words[2].text;
      number = take_number(digits);
    }
    if (lends_macro && (opens || directive.starts_with("el") || directive == "endif")) {
      insert("#undef N");
    }
  }
  return out;
}

CLFOLD_END
