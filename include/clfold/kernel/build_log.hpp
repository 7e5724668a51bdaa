// Makes a compiler's log cite the user's files, on drivers that ignore `#line`.
#pragma once

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/tokens.hpp"

CLFOLD_BEGIN_COLD

/// Takes a number of at most nine digits off the front of `text`.
inline std::size_t take_number(std::string_view& text) {
  std::size_t number = 0;
  const std::string_view digits = text.substr(0, 9);
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - digits.data()));
  return number;
}

/// Takes a line, with its newline, off the front of `text`.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
  text.remove_prefix(line.size());
  return line;
}

inline std::size_t line_count(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); take_line(text)) ++count;
  return count;
}

/// "file:line" for a line of `source`, by the `#line` directives before it.
inline std::string presumed_place(std::string_view source, std::string file,
                                  std::size_t physical_line) {
  std::size_t number = 1;
  for (; physical_line > 1 && !source.empty(); --physical_line) {
    std::string_view line = take_line(source);
    ++number;
    if (!line.starts_with("#line ")) continue;
    line.remove_prefix(6);
    number = take_number(line);
    if (!line.starts_with(" \"")) continue;
    file.clear();
    for (std::size_t i = 2; i + 1 < line.size() && line[i] != '"'; ++i) {
      file += line[line[i] == '\\' ? ++i : i];
    }
  }
  return cat({file, ":", number});
}

/// A likely cause that the compiler's messages would hide, or "".
inline std::string hint_for(std::string_view source) {
  const std::vector<Token> tokens = tokenize(source);
  if (!tokens.empty() && lower_case(tokens.back().text) == "cl") {
    return "\nthis looks like a path; KernelSource::from_file reads a file";
  }
  for (const Token& token : tokens) {
    const auto code = static_cast<unsigned char>(token.text[0]);
    if (code >= ' ' && code <= '~') continue;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a range of two pointers.
    const std::size_t line = line_count({source.data(), token.text.data() + 1});
    return cat({"\n", presumed_place(source, "", line), " has ",
                code < 0x80
                    ? "a control character, such as a terminal's colour code"
                    : "a character outside ASCII, such as a word processor's quote or dash"});
  }
  return "";
}

/// `log`, with places in `own_name`, the driver's name for all of `source`, made the user's.
inline std::string cite_user_lines(std::string_view log, std::string_view source,
                                   std::string_view own_name) {
  std::string out;
  while (!log.empty()) {
    std::string_view line = take_line(log);
    if (line.starts_with(cat({own_name, ":"}))) {
      line.remove_prefix(own_name.size() + 1);
      out += presumed_place(source, cat({own_name}), take_number(line));
    }
    out += line;
  }
  return out;
}

CLFOLD_END
