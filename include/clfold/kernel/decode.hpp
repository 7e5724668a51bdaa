// Turns the bytes of a source file, however an editor saved it, into UTF-8 with plain newlines.
#pragma once

#include <boost/locale/utf.hpp>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>

#include "clfold/core/error.hpp"
#include "clfold/core/text.hpp"
#include "clfold/kernel/build_log.hpp"

CLFOLD_BEGIN_WARM

/// The characters in `bytes`, which hold units of this type. A unit that starts no valid sequence
/// stands for itself, which reads Latin-1.
template <class Unit>
std::u32string code_points(std::string_view bytes, bool big_endian = false) {
  namespace utf = boost::locale::utf;
  std::u32string units(bytes.size() / sizeof(Unit), 0);
  for (std::size_t i = 0; i < units.size() * sizeof(Unit); ++i) {
    const std::size_t place = (big_endian ? ~i : i) % sizeof(Unit);
    units[i / sizeof(Unit)] |= char32_t{static_cast<unsigned char>(bytes[i])} << 8 * place;
  }
  std::u32string points;
  for (auto at = units.cbegin(); at != units.cend();) {
    auto next = at;
    const utf::code_point point = utf::utf_traits<Unit>::decode(next, units.cend());
    points += utf::is_valid_codepoint(point) ? point : *at;
    at = utf::is_valid_codepoint(point) ? next : at + 1;
  }
  return points;
}

/// Without a byte-order mark, the zeros around a first ASCII character tell the encoding.
inline std::u32string code_points(std::string_view bytes) {
  const auto is_zero = [&](std::size_t i) { return bytes.size() > (i | 1U) && bytes[i] == '\0'; };
  const bool is_big = bytes.starts_with("\xFE\xFF") || is_zero(0);
  const bool is_little = bytes.starts_with("\xFF\xFE") || is_zero(1);
  if (!is_big && !is_little) return code_points<char>(bytes);
  return is_zero(is_big ? 1 : 2) && (is_big || is_zero(3)) ? code_points<char32_t>(bytes, is_big)
                                                           : code_points<char16_t>(bytes, is_big);
}

/// The text in `bytes`, ending in a newline. `name` is for the error if they are not text.
inline std::string decode_source(std::string_view bytes, std::string_view name) {
  namespace utf = boost::locale::utf;
  std::string text;
  bool after_return = false;
  for (const char32_t point : code_points(bytes)) {
    const bool is_invisible = point == 0xFEFF || point == 0x200B;
    if (point == '\r' || (point == '\n' && !after_return)) {
      text += '\n';
    } else if (point != '\n' && !is_invisible && utf::is_valid_codepoint(point)) {
      // No-break spaces come with code that is pasted from a web page.
      const char32_t plain = point == 0xA0 || point == 0x202F ? U' ' : point;
      utf::utf_traits<char>::encode(plain, std::back_inserter(text));
    }
    after_return = point == '\r';
  }
  // Padding, and the end-of-file mark of DOS.
  text.erase(text.find_last_not_of(std::string_view("\0\x1A", 2)) + 1);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<InvalidArgument>({"\"", name, "\" is not OpenCL C text: line ",
                           line_count({text.data(), zero + 1}), " holds a zero byte"});
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

CLFOLD_END
