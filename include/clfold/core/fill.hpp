// Text with named holes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "clfold/core/error.hpp"
#include "clfold/core/text.hpp"

namespace clfold::detail {

struct Hole {
  const char* name;
  Piece value;
};

using Holes = std::initializer_list<Hole>;

/// Appends the `lines`, moved sideways so that the first starts at column `indent`.
inline void append_indented(std::string& out, std::string_view lines, std::size_t indent) {
  const std::size_t own = lines.find_first_not_of(' ');
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    const std::size_t start = line.find_first_not_of(' ');
    if (start != std::string_view::npos) {
      out.append(indent, ' ').append(line.substr(std::min(start, own))) += '\n';
    }
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
}

inline const Hole* find_hole(Holes holes, std::string_view name) {
  for (const Hole& hole : holes) {
    const std::string_view given = hole.name;
    if (given.substr(0, given.find('?')) == name) return &hole;
  }
  return nullptr;
}

/// `pattern` with each `$name` replaced. A name is a run of small letters, so `$leaf_block` and
/// `$type16` have the holes `leaf` and `type`. Values are not searched for holes. A hole without a
/// value is an error, and so is a value without a hole, unless its name ends in `?` or it is one of
/// the `defaults`. A hole that has an indented line to itself stands for any number of lines.
inline std::string fill(std::string_view pattern, Holes holes, Holes defaults = {}) {
  std::string out;
  std::uint64_t used = 0;
  for (std::size_t at = pattern.find('$'); at != std::string_view::npos; at = pattern.find('$')) {
    out.append(pattern.substr(0, at));
    std::size_t end = at + 1;
    while (end < pattern.size() && pattern[end] >= 'a' && pattern[end] <= 'z') ++end;
    const std::string_view name(pattern.data() + at + 1, end - at - 1);
    const Hole* hole = find_hole(holes, name);
    if (hole != nullptr) used |= std::uint64_t{1} << (hole - holes.begin());
    if (hole == nullptr) hole = find_hole(defaults, name);
    if (hole == nullptr) fail<Error>({"clfold's text has the unfilled hole $", name});
    pattern.remove_prefix(end);
    const std::size_t line = out.find_last_not_of(' ') + 1;
    const std::size_t indent = out.size() - line;
    if (indent != 0 && (line == 0 || out[line - 1] == '\n') && pattern.starts_with('\n')) {
      out.resize(line);
      append_indented(out, cat({hole->value}), indent);
      pattern.remove_prefix(1);
    } else {
      hole->value.append_to(out);
    }
  }
  for (const Hole& hole : holes) {
    if ((used & 1U) == 0 && !contains(hole.name, "?")) {
      fail<Error>({"clfold's text has no hole $", hole.name});
    }
    used >>= 1U;
  }
  return out.append(pattern);
}

}  // namespace clfold::detail
