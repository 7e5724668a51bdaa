// String building and searching that ignore the locale.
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
    if (data_ == &signed_tag) {
      out += std::to_string(static_cast<std::int64_t>(size_));
    } else if (data_ == &unsigned_tag) {
      out += std::to_string(size_);
    } else {
      out.append(size_ == terminated ? std::string_view(data_) : std::string_view(data_, size_));
    }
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

/// With leading zeros up to `width` digits.
inline std::string hexadecimal(std::uint64_t number, std::size_t width = 1) {
  std::array<char, 16> digits{};
  std::string out(digits.data(),
                  std::to_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr);
  return out.size() < width ? out.insert(0, width - out.size(), '0') : out;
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

/// Whether `word` is among `words`, which are separated by spaces.
inline bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (auto at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

/// An environment variable, or "" where it is not set.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): clfold never sets one.
  return value == nullptr ? "" : value;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_name_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/// The name with which `text` ends.
constexpr std::string_view last_name(std::string_view text) {
  std::size_t first = text.size();
  while (first != 0 && is_name_character(text[first - 1])) --first;
  return text.substr(first);
}

}  // namespace clfold::detail
