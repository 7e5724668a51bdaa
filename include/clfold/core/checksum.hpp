// A checksum, and a frame around stored bytes that shows whether they were damaged.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "clfold/core/text.hpp"

namespace clfold::detail {

/// 64-bit FNV-1a: the same on every machine, and changed by any change to one byte. It guards
/// against accidents, not against forgery.
inline std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

/// For tables in memory. It takes 32 bytes at a step.
inline std::uint64_t quick_hash(std::string_view bytes) {
  std::array<std::uint64_t, 4> lanes{};
  for (; bytes.size() >= sizeof lanes; bytes.remove_prefix(sizeof lanes)) {
    std::array<std::uint64_t, 4> words{};
    std::memcpy(words.data(), bytes.data(), sizeof words);
    for (std::size_t k = 0; k < lanes.size(); ++k)
      lanes[k] = std::rotl((lanes[k] + words[k]) * 0x9E3779B97F4A7C15, 29);
  }
  return checksum(bytes) + lanes[0] + 3 * lanes[1] + 5 * lanes[2] + 7 * lanes[3];
}

/// `content` followed by its checksum in 16 hexadecimal digits.
inline std::string seal(std::string content) {
  content += hexadecimal(checksum(content), 16);
  return content;
}

/// Takes the checksum off what `seal` made. False, with `bytes` unchanged, if it does not match.
inline bool unseal(std::string_view& bytes) {
  if (bytes.size() < 16) return false;
  const std::string_view content(bytes.data(), bytes.size() - 16);
  if (!bytes.ends_with(hexadecimal(checksum(content), 16))) return false;
  bytes = content;
  return true;
}

}  // namespace clfold::detail
