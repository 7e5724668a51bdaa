// What the libFuzzer targets share. scripts/fuzz builds and runs them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace fuzz {

/// Each target defines this. An exception that leaves it is a finding.
void run(std::string_view bytes);

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

/// Takes the bytes up to the next `mark`, and the mark, off the front of `bytes`.
inline std::string_view take_until(std::string_view& bytes, char mark) {
  const std::string_view taken = bytes.substr(0, bytes.find(mark));
  bytes.remove_prefix(taken.size() + (taken.size() < bytes.size() ? 1 : 0));
  return taken;
}

}  // namespace fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
