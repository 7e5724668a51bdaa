// String building that ignores the locale and is cheap to compile.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

#include "clfold/core/compiled.hpp"

#ifdef __GNUC__
// Once a merge is inlined whole, the compiler sees that nothing in it is traced.
#define CLFOLD_FLATTEN [[gnu::flatten]]
#else
#define CLFOLD_FLATTEN
#endif

namespace clfold::detail {

/// One argument of `cat`: borrowed text, or an integer to be written in decimal.
class Piece {
 public:
  Piece(const char* text) : data_(text), size_(terminated) {}
  Piece(std::string_view text) : data_(text.empty() ? "" : text.data()), size_(text.size()) {}
  Piece(const std::string& text) : data_(text.data()), size_(text.size()) {}
  template <std::integral I>
    requires(!std::same_as<I, char> && !std::same_as<I, bool>)
  Piece(I number)
      : data_(std::is_signed_v<I> ? &signed_tag : &unsigned_tag),
        size_(static_cast<std::uint64_t>(+number)) {}

  void append_to(std::string& out) const {
    if (data_ != &signed_tag && data_ != &unsigned_tag) {
      out.append(size_ == terminated ? std::string_view(data_) : std::string_view(data_, size_));
      return;
    }
    const bool negative = data_ == &signed_tag && (size_ >> 63U) != 0;
    std::array<char, 21> digits{};
    std::size_t first = digits.size();
    std::uint64_t rest = negative ? 0 - size_ : size_;
    do {
      digits[--first] = static_cast<char>('0' + rest % 10);
      rest /= 10;
    } while (rest != 0);
    if (negative) digits[--first] = '-';
    out.append(&digits[first], digits.size() - first);
  }

 private:
  static constexpr std::uint64_t terminated = ~std::uint64_t{0};
  static constexpr char signed_tag = 's';
  static constexpr char unsigned_tag = 'u';
  const char* data_;
  std::uint64_t size_;
};

using Pieces = std::initializer_list<Piece>;

inline void append(std::string& out, Pieces pieces) {
  for (const Piece& piece : pieces) piece.append_to(out);
}

inline std::string cat(Pieces pieces) {
  std::string out;
  append(out, pieces);
  return out;
}

/// Throws an `E` whose message is the joined pieces.
template <class E>
[[noreturn]] void fail(Pieces pieces) {
  throw E(cat(pieces));
}

inline std::string hexadecimal(std::uint64_t number, unsigned digits = 1) {
  std::string out;
  for (; number != 0 || out.size() < digits; number >>= 4U) {
    out.insert(0, 1, std::string_view("0123456789abcdef")[number & 15U]);
  }
  return out;
}

/// The shortest decimal that reads back as `number`.
template <std::floating_point T>
std::string decimal(T number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

inline std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// An environment variable, or "" where it is not set.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): clfold never sets one.
  return value == nullptr ? "" : value;
}

}  // namespace clfold::detail
