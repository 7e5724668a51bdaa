// Turns the bytes of a source file, however an editor saved it, into UTF-8 with plain newlines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "clfold/core/error.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"

namespace clfold::detail {

/// Reads code points. Never fails: what is not valid UTF-8 is taken as Latin-1.
class CodePoints {
 public:
  explicit CodePoints(std::string_view bytes) : rest_(bytes) {
    if (bytes.size() < 2) return;
    const std::string_view start = bytes.substr(0, 4);
    // Without a byte-order mark, the zeros around a first ASCII character tell the same.
    if (start.size() == 4 && start.starts_with(std::string_view("\0\0", 2))) {
      unit_ = 4, big_endian_ = true;
    } else if (start.size() == 4 && start.ends_with(std::string_view("\0\0", 2))) {
      unit_ = start[1] == '\0' || start.starts_with("\xFF\xFE") ? 4 : 1;
    } else if (start.starts_with("\xFE\xFF") || start[0] == '\0') {
      unit_ = 2, big_endian_ = true;
    } else if (start.starts_with("\xFF\xFE") || start[1] == '\0') {
      unit_ = 2;
    }
  }

  [[nodiscard]] bool done() const { return rest_.size() < unit_; }

  std::uint32_t next() {
    const std::uint32_t first = take();
    if (unit_ == 1) return first < 0xC2 || first > 0xF4 ? first : rest_of_sequence(first);
    if (first >> 10U == 0x36 && !done() && peek() >> 10U == 0x37) {
      return 0x10000 + ((first & 0x3FFU) << 10U | (take() & 0x3FFU));
    }
    return first;
  }

 private:
  [[nodiscard]] std::uint32_t peek() const {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < unit_; ++i) {
      value = value << 8U | static_cast<unsigned char>(rest_[big_endian_ ? i : unit_ - 1 - i]);
    }
    return value;
  }

  std::uint32_t take() {
    const std::uint32_t value = peek();
    rest_.remove_prefix(unit_);
    return value;
  }

  std::uint32_t rest_of_sequence(std::uint32_t lead) {
    const std::size_t count = 1 + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    std::uint32_t point = lead & (0x3FU >> count);
    for (std::size_t i = 0; i < count; ++i) {
      if (i == rest_.size() || static_cast<unsigned char>(rest_[i]) >> 6U != 2) return lead;
      point = point << 6U | (static_cast<unsigned char>(rest_[i]) & 0x3FU);
    }
    if (point < 0x80) return lead;  // An overlong form must not turn into syntax.
    rest_.remove_prefix(count);
    return point;
  }

  std::string_view rest_;
  std::size_t unit_ = 1;
  bool big_endian_ = false;
};

inline void append_utf8(std::string& out, std::uint32_t point) {
  if (point > 0x10FFFF || point >> 11U == 0x1B) point = 0xFFFD;
  const unsigned tail =
      (point >= 0x80 ? 1U : 0U) + (point >= 0x800 ? 1U : 0U) + (point >= 0x10000 ? 1U : 0U);
  out += static_cast<char>((tail == 0 ? 0 : 0xFF80U >> tail) | point >> (6 * tail));
  for (unsigned i = tail; i-- > 0;) out += static_cast<char>(0x80U | (point >> (6 * i) & 0x3FU));
}

/// The text in `bytes`, ending in a newline. `name` is for the error if they are not text.
CLFOLD_COLD inline std::string decode_source(std::string_view bytes, std::string_view name) {
  std::string text;
  bool after_return = false;
  for (CodePoints points(bytes); !points.done();) {
    const std::uint32_t point = points.next();
    const bool is_invisible = point == 0xFEFF || point == 0x200B;
    if (point == '\r' || (point == '\n' && !after_return)) {
      text += '\n';
    } else if (point != '\n' && !is_invisible) {
      // No-break spaces come with code that is pasted from a web page.
      append_utf8(text, point == 0xA0 || point == 0x202F ? ' ' : point);
    }
    after_return = point == '\r';
  }
  // Padding, and the end-of-file mark of DOS.
  text.erase(text.find_last_not_of(std::string_view("\0\x1A", 2)) + 1);
  if (text.find('\0') != std::string::npos) {
    fail<InvalidArgument>({"\"", name, "\" is not OpenCL C text: it holds a zero byte"});
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace clfold::detail
