// The cache-entry reader: a driver gets the very bytes that were stored under the key, or none.
#include "clfold/runtime/disk_cache.hpp"
#include "fuzz/fuzz.hpp"

/// The input is a key, a newline and the content of an entry.
void fuzz::run(std::string_view bytes) {
  using namespace clfold::detail;
  const std::string_view key = take_until(bytes, '\n');
  for (const std::string& entry : {std::string(bytes), seal(std::string(bytes))}) {
    const std::string_view binary = decode_cache_entry(entry, key);
    require(binary.empty() || encode_cache_entry(key, binary) == entry,
            "only a true entry is read");
  }
  std::string entry = encode_cache_entry(key, bytes);
  require(decode_cache_entry(entry, key) == bytes, "what is stored reads back");
  const std::size_t place = checksum(bytes) % entry.size();
  entry[place] = static_cast<char>(~entry[place]);
  require(decode_cache_entry(entry, key).empty(), "a changed byte is noticed");
}
