// Reads whole files, and writes them so that no reader ever sees a part of one.
#pragma once

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

#include "clfold/core/system.hpp"
#include "clfold/core/text.hpp"

CLFOLD_BEGIN_COLD

inline int last_error() { return errno != 0 ? errno : EIO; }

/// The system's words for an `errno` value.
inline const char* error_text(int error) {
  return std::strerror(error);  // NOLINT(concurrency-mt-unsafe): known codes have constant text.
}

/// The path up to and with its last separator, or "" where it has none.
inline std::string folder_of(const std::string& path) {
  return path.substr(0, path.find_last_of(path_separators) + 1);
}

/// Whether it starts with a separator, or with a drive's letter, a colon and one.
inline bool is_absolute_path(std::string_view path) {
  return path.find_first_of(path_separators) == (path.find(':') == 1 ? 2 : 0);
}

/// Where the path's symbolic links lead, whether or not a file is there yet.
inline std::string follow_links(std::string path) {
  for (int step = 0; step < 40; ++step) {
    const std::string target = link_target(path);
    if (target.empty()) break;
    path = is_absolute_path(target) ? target : cat({folder_of(path), target});
  }
  return path;
}

/// Fills `bytes` and returns 0, or returns an `errno` value: `EFBIG` beyond `limit` bytes.
inline int read_file(const std::string& path, std::string& bytes, std::size_t limit) {
  bytes.clear();
  if (path.find('\0') != std::string::npos) return EINVAL;
  std::FILE* file = open_to_read(path);
  if (file == nullptr) return last_error();
  std::array<char, 16384> block{};
  while (bytes.size() <= limit && std::feof(file) == 0 && std::ferror(file) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file));
  }
  const int error = std::ferror(file) != 0 ? last_error() : 0;
  std::fclose(file);
  return bytes.size() > limit ? EFBIG : error;
}

/// Whether a written file must outlast a power cut.
enum class Sync : bool { no, yes };

/// Replaces the file in one step, keeping its permissions, and returns 0 or an `errno` value. After
/// an error the file is whole. The bytes first go to a file beside it, whose name is `path` and a
/// suffix.
inline int write_file_atomically(const std::string& path, std::string_view bytes,
                                 Sync sync = Sync::no) {
  if (path.find('\0') != std::string::npos) return EINVAL;
  std::string temporary;
  std::FILE* file = nullptr;
  // Another thread, or a process with the same number on another machine, may hold a name.
  for (int attempt = 0; file == nullptr; ++attempt) {
    temporary = cat({path, ".", process_id(), "-", attempt, ".tmp"});
    file = open_new_file(temporary);
    if (file == nullptr && (errno != EEXIST || attempt == 1000)) return last_error();
  }
  const bool written =
      copy_permissions(path, file) &&
      (bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size()) &&
      std::fflush(file) == 0 && (sync == Sync::no || sync_file(file));
  int error = written ? 0 : last_error();
  if (std::fclose(file) != 0 && error == 0) error = last_error();
  if (error == 0 && !replace_file(temporary, path)) error = last_error();
  if (error != 0) {
    remove_file(temporary);
  } else if (sync == Sync::yes && !sync_folder(cat({folder_of(path), "."}))) {
    error = last_error();
  }
  return error;
}

CLFOLD_END
