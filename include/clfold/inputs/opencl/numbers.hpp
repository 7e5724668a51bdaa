// Numbers in `opencl(...)` text that float would turn into 0 or infinity.
#pragma once

#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/tokens.hpp"
#include "clfold/trace/lost_number.hpp"

CLFOLD_BEGIN_WARM

/// libc++ has no `from_chars` for doubles, and `strtod` wants the locale's point. So the point is
/// moved into the exponent.
inline double value_of_literal(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const std::size_t mark = text.find_first_of(is_hexadecimal ? "pP" : "eE");
  std::string digits(text.substr(0, mark));
  int written = 0;
  if (mark != std::string_view::npos) {
    const std::string_view rest = text.substr(mark + (text.find('+') == mark + 1 ? 2 : 1));
    std::from_chars(rest.data(), rest.data() + rest.size(), written);
  }
  long long exponent = written;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<long long>(digits.size() - point) * (is_hexadecimal ? 4 : 1);
  }
  return std::strtod(cat({digits, is_hexadecimal ? "p" : "e", exponent}).c_str(), nullptr);
}

/// Throws if `word` stands for such a `number`, and multiplies or divides.
inline void refuse_lost_factor(const std::vector<Token>& tokens, std::string_view word,
                               double number) {
  if (!is_lost_in_float(number)) return;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].text != word) continue;
    std::size_t first = at;
    std::size_t last = at;
    while (first > 0 && (tokens[first - 1].text == "(" || tokens[first - 1].text == "-")) --first;
    while (last + 1 < tokens.size() && tokens[last + 1].text == ")") ++last;
    const std::string_view before = first > 0 ? tokens[first - 1].text : "";
    const std::string_view after = last + 1 < tokens.size() ? tokens[last + 1].text : "";
    const bool in_fma = after == "," && (mentions(tokens, "fma") || mentions(tokens, "mad"));
    if (before == "*" || before == "/" || after == "*" || after == "/" || in_fma) {
      fail<InvalidArgument>({"the factor ", decimal(number),
                             " does not fit the float that it meets in the OpenCL text; convert "
                             "the value, as with (double)x"});
    }
  }
}

CLFOLD_END
