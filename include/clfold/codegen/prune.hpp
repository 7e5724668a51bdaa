// Takes out of the library's own OpenCL text what a program does not use, for its reader's sake.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

/// Leaves the branch that each `#if 0` and `#if 1` takes. Those must hold no further `#if`.
inline void resolve_conditions(std::string& text) {
  constexpr std::size_t directive = 6;  // The length of those lines, and of `#else`.
  for (;;) {
    const std::size_t at = std::min(text.find("#if 0\n"), text.find("#if 1\n"));
    if (at == std::string::npos) return;
    const std::size_t end = text.find("#endif\n", at);
    const std::size_t middle = std::min(text.find("#else\n", at), end);
    const bool holds = text[at + 4] == '1';
    const std::size_t first = std::min((holds ? at : middle) + directive, end);
    text.replace(at, end + directive + 1 - at, text.substr(first, (holds ? middle : end) - first));
  }
}

inline constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/// The name of the macro or function that the first line of `text` defines, or none.
inline std::string_view defined_name(std::string_view text) {
  const bool is_macro = text.starts_with("#define ");
  if (!is_macro && !text.starts_with("CLFOLD_")) return {};
  const std::string_view head =
      text.substr(0, is_macro ? text.find_first_of("( \n", 8) : text.find('('));
  return head.substr(head.find_last_not_of(name_characters) + 1);
}

inline bool is_named_twice(std::string_view text, std::string_view name) {
  const auto ends_name = [&](std::size_t at) {
    return at >= text.size() || name_characters.find(text[at]) == std::string_view::npos;
  };
  int count = 0;
  for (std::size_t at = 0; count < 2 && (at = text.find(name, at)) != std::string_view::npos;
       ++at) {
    if (ends_name(at - 1) && ends_name(at + name.size())) ++count;
  }
  return count == 2;
}

/// Drops dead branches, and the macros and functions that nothing names, with their comments.
inline std::string pruned(std::string text) {
  resolve_conditions(text);
  const auto line_before = [&](std::size_t at) {
    return at < 2 ? 0 : text.rfind('\n', at - 2) + 1;
  };
  // Backwards, since what one definition uses comes before it.
  for (std::size_t at = text.size(); at != 0;) {
    at = line_before(at);
    const std::string_view name = defined_name(std::string_view(text).substr(at));
    if (name.empty() || is_named_twice(text, name)) continue;
    std::size_t end = text.find('\n', at);
    if (text[at] != '#' && text[end - 1] != '}') end = text.find("\n}\n", at) + 2;
    while (text[end - 1] == '\\') end = text.find('\n', end + 1);
    while (at != 0 && text.compare(line_before(at), 2, "//") == 0) at = line_before(at);
    if (text[end + 1] == '\n' && (at == 0 || text[line_before(at)] == '\n')) ++end;
    text.erase(at, end + 1 - at);
  }
  return text;
}

CLFOLD_END
