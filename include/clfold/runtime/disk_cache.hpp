// The folder of built programs that processes share. A failure here only ever costs a rebuild.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "clfold/codegen/program_text.hpp"
#include "clfold/core/checksum.hpp"
#include "clfold/core/files.hpp"
#include "clfold/runtime/build_settings.hpp"

CLFOLD_BEGIN_COLD

inline constexpr std::string_view cache_extension = ".clfold-program";

/// The cache's folder, or "" where there is to be none.
inline std::string cache_folder() {
  const std::string chosen = environment_path("CLFOLD_CACHE_DIR");
  if (!chosen.empty()) return lower_case(chosen) == "off" ? std::string() : chosen;
#ifdef _WIN32
  const std::string base = environment_path("LOCALAPPDATA");
  const char* below = "/clfold";
#elif defined(__APPLE__)
  const std::string_view base = environment("HOME");
  const char* below = "/Library/Caches/clfold";
#else
  const bool moved = environment("XDG_CACHE_HOME").starts_with('/');
  const std::string_view base = environment(moved ? "XDG_CACHE_HOME" : "HOME");
  const char* below = moved ? "/clfold" : "/.cache/clfold";
#endif
  return base.empty() ? std::string() : cat({base, below});
}

/// The most bytes that the entries may take together.
inline std::uint64_t cache_limit() {
  const std::string_view text = environment("CLFOLD_CACHE_MIB");
  if (text.size() > 9 || text.find_first_not_of("0123456789") != std::string_view::npos) {
    fail<InvalidArgument>({"CLFOLD_CACHE_MIB is \"", text, "\"; give a whole number, such as 256"});
  }
  std::uint64_t mebibytes = 256;
  std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  return mebibytes << 20U;
}

/// Whether the compiler may read files that a key made from this text would not cover. `Kernel`
/// puts included files into the text itself.
inline bool reads_other_files(const ProgramText& text) {
  const std::string_view source = text.source;
  for (std::size_t at = source.find("include", 1); at != std::string_view::npos;
       at = source.find("include", at + 1)) {
    const std::size_t before = source.find_last_not_of(" \t", at - 1);
    if (before != std::string_view::npos && source[before] == '#') return true;
  }
  return contains(text.options, "-include");
}

/// Everything that a binary depends on. The sizes keep one key from being the start of another.
inline std::string cache_key(const DeviceInfo& device, const ProgramText& text) {
  std::string key = "clfold program, format 2\n";
  for (const std::string& line :
       {device.platform, device.vendor, device.name, device.version, device.driver_version,
        device.extensions, build_environment(device)}) {
    append(key, {line, "\n"});
  }
  append(key,
         {text.options.size(), " ", text.source.size(), "\n", text.options, "\n", text.source});
  return key;
}

/// An entry holds its whole key, so two programs whose file names collide are never confused.
inline std::string encode_cache_entry(std::string_view key, std::string_view binary) {
  return seal(cat({key, binary}));
}

/// The binary inside `entry`; empty if the entry is damaged or belongs to another key. Drivers
/// crash on damaged binaries, or run them.
inline std::string_view decode_cache_entry(std::string_view entry, std::string_view key) {
  if (!unseal(entry) || !entry.starts_with(key)) return {};
  entry.remove_prefix(key.size());
  return entry;
}

/// One program's place in the cache. Without a folder, it loads and stores nothing.
struct CacheEntry {
  std::string folder;
  std::string key;
  std::uint64_t limit = 0;

  [[nodiscard]] std::string path() const {
    return cat({folder, "/", hexadecimal(checksum(key), 16), cache_extension});
  }

  [[nodiscard]] bool is_wanted() const { return !folder.empty() && limit != 0; }

  /// The stored binary, or "".
  [[nodiscard]] std::string load() const {
    if (!is_wanted()) return {};
    const std::string file = path();
    std::string entry;
    if (read_file(file, entry, static_cast<std::size_t>(limit)) != 0) return {};
    touch_file(file);
    return cat({decode_cache_entry(entry, key)});
  }

  void store(std::string_view binary) const {
    if (!is_wanted() || binary.empty()) return;
    const std::string entry = encode_cache_entry(key, binary);
    if (entry.size() > limit || !make_folder(folder)) return;
    const std::string file = path();
    if (write_file_atomically(file, entry) == 0) trim(file);
  }

 private:
  /// Removes the entries longest unused, and what killed writers left, until the rest fit.
  void trim(const std::string& spared) const {
    for (;;) {
      std::uint64_t total = 0;
      FileStatus oldest;
      for_each_file(folder, [&](const FileStatus& file) {
        if (file.path.find(cache_extension, folder.size()) == std::string::npos) return;
        total += file.size;
        if (file.path != spared && (oldest.path.empty() || file.modified < oldest.modified)) {
          oldest = file;
        }
      });
      if (total <= limit || !remove_file(oldest.path)) return;
    }
  }
};

inline CacheEntry program_entry(const DeviceInfo& device, const ProgramText& text) {
  if (reads_other_files(text)) return {};
  return {cache_folder(), cache_key(device, text), cache_limit()};
}

CLFOLD_END
