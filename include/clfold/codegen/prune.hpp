// Takes out of the library's own OpenCL text what a program does not use, for its reader's sake.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "clfold/core/compiled.hpp"
#include "clfold/core/text.hpp"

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

/// The name of the macro or function that the first line of `text` defines, or none.
inline std::string_view defined_name(std::string_view text) {
  const bool is_macro = text.starts_with("#define ");
  if (!is_macro && !text.starts_with("CLFOLD_")) return {};
  return last_name(text.substr(0, is_macro ? text.find_first_of("( \n", 8) : text.find('(')));
}

using NameCounts = std::map<std::string_view, int>;

/// Adds `change` each time that `text` has one of those names.
inline void count_names(std::string_view text, int change, NameCounts& counts) {
  for (std::size_t first = 0, end = 0; first < text.size(); first = ++end) {
    while (end < text.size() && is_name_character(text[end])) ++end;
    if (end == first) continue;
    const auto found = counts.find(text.substr(first, end - first));
    if (found != counts.end()) found->second += change;
  }
}

/// Drops dead branches, and the macros and functions that nothing names, with their comments.
inline std::string pruned(std::string given) {
  resolve_conditions(given);
  const std::string_view text = given;
  const auto line_before = [&](std::size_t at) {
    return at < 2 ? 0 : text.rfind('\n', at - 2) + 1;
  };
  NameCounts counts;
  for (std::size_t at = text.size(); at != 0;) {
    at = line_before(at);
    counts.emplace(defined_name(text.substr(at)), 0);
  }
  count_names(text, 1, counts);
  std::string kept = given;   // With zeros for what is dropped.
  std::size_t gap_start = 0;  // The run of zeros that was made last.
  std::size_t gap_end = 0;
  // Backwards, since what one definition uses comes before it.
  for (std::size_t at = text.size(); at != 0;) {
    at = line_before(at);
    if (counts[defined_name(text.substr(at))] != 1) continue;
    std::size_t end = text.find('\n', at);
    if (text[at] != '#' && text[end - 1] != '}') end = text.find("\n}\n", at) + 2;
    while (text[end - 1] == '\\') end = text.find('\n', end + 1);
    while (at != 0 && text.compare(line_before(at), 2, "//") == 0) at = line_before(at);
    count_names(std::string_view(kept).substr(at, end - at), -1, counts);
    if (end + 1 != gap_start) gap_end = end + 1;
    gap_start = at;
    kept.replace(at, end + 1 - at, end + 1 - at, '\0');
    if (kept[gap_end] == '\n' && (at == 0 || text[line_before(at)] == '\n')) kept[gap_end++] = '\0';
  }
  std::erase(kept, '\0');
  return kept;
}

CLFOLD_END
