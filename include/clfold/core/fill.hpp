// Text with named holes.
#pragma once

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

/// `pattern` with each `$name` replaced. A name is a run of small letters, so `$leaf_block` and
/// `$type16` have the holes `leaf` and `type`. Values are not searched for holes. A hole without a
/// value is an error, and so is a value without a hole, unless its name ends in `?`.
inline std::string fill(std::string_view pattern, Holes holes) {
  std::string out;
  std::uint64_t used = 0;
  for (std::size_t at = pattern.find('$'); at != std::string_view::npos; at = pattern.find('$')) {
    out.append(pattern.substr(0, at));
    std::size_t end = at + 1;
    while (end < pattern.size() && pattern[end] >= 'a' && pattern[end] <= 'z') ++end;
    const std::string_view name(pattern.data() + at + 1, end - at - 1);
    const Hole* hole = holes.begin();
    for (; hole != holes.end(); ++hole) {
      const std::string_view given = hole->name;
      if (given.substr(0, given.find('?')) == name) break;
    }
    if (hole == holes.end()) fail<Error>({"clfold's text has the unfilled hole $", name});
    hole->value.append_to(out);
    used |= std::uint64_t{1} << (hole - holes.begin());
    pattern.remove_prefix(end);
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
