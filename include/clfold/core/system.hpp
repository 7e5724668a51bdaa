// The file operations that <cstdio> lacks. <filesystem> can neither sync a file, nor set its owner,
// nor make a folder that is private from the start, so POSIX systems use their own calls.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <string>

#include "clfold/core/file_status.hpp"
#include "clfold/core/text.hpp"

#ifdef _WIN32
#include "clfold/core/system_windows.hpp"
#else
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

CLFOLD_BEGIN_COLD

inline constexpr const char* path_separators = "/";

/// An environment variable that holds a path, or "".
inline std::string environment_path(const char* name) { return cat({environment(name)}); }

inline int process_id() { return ::getpid(); }
inline bool remove_file(const std::string& path) { return std::remove(path.c_str()) == 0; }
inline std::FILE* open_to_read(const std::string& path) { return std::fopen(path.c_str(), "rb"); }

/// Null, with `EEXIST`, if there is such a file.
inline std::FILE* open_new_file(const std::string& path) { return std::fopen(path.c_str(), "wbx"); }

inline bool sync_file(std::FILE* file) {
#ifdef F_FULLFSYNC  // The `fsync` of macOS leaves the bytes in the drive's cache.
  if (::fcntl(::fileno(file), F_FULLFSYNC) == 0) return true;
#endif
  return ::fsync(::fileno(file)) == 0;
}

/// Makes a rename in the folder outlast a power cut, on the file systems that can.
inline bool sync_folder(const std::string& path) {
  const int folder = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return false;
  const int error = ::fsync(folder) == 0 ? 0 : errno;
  ::close(folder);
  errno = error;
  return error == 0 || error == EINVAL || error == ENOTSUP;
}

/// Gives `to` the mode of the file `from`, if there is one, and its owners as far as allowed.
inline bool copy_permissions(const std::string& from, std::FILE* to) {
  struct stat old{};
  struct stat made{};
  const int file = ::fileno(to);
  if (::stat(from.c_str(), &old) != 0 || ::fstat(file, &made) != 0) return true;
  const bool same_group = ::fchown(file, old.st_uid, old.st_gid) == 0 ||
                          ::fchown(file, made.st_uid, old.st_gid) == 0 || old.st_gid == made.st_gid;
  const mode_t mode = old.st_mode & (same_group ? 0777U : 0707U);
  return mode == (made.st_mode & 0777U) || ::fchmod(file, mode) == 0;
}

inline bool replace_file(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

inline void touch_file(const std::string& path) { ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

/// What the symbolic link holds, or "" for any other path.
inline std::string link_target(const std::string& path) {
  std::string target(4096, '\0');
  const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
  target.resize(length < 0 ? 0 : static_cast<std::size_t>(length));
  return target;
}

/// Creates the folder and its parents, for this user alone. True if it can then be written to.
inline bool make_folder(const std::string& path) {
  for (std::size_t end = 1; end <= path.size(); ++end) {
    if (end == path.size() || path[end] == '/') ::mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
  return ::access(cat({path, "/."}).c_str(), W_OK) == 0;
}

/// Calls `visit(FileStatus)`, which must not throw, for each regular file in the folder.
template <class Visit>
void for_each_file(const std::string& folder, const Visit& visit) {
  DIR* listing = ::opendir(folder.c_str());
  if (listing == nullptr) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
  while (const dirent* entry = ::readdir(listing)) {
    FileStatus file{cat({folder, "/", &entry->d_name[0]})};
    struct stat status{};
    if (::stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    file.size = static_cast<std::uint64_t>(status.st_size);
    file.modified = status.st_mtime;
    visit(file);
  }
  ::closedir(listing);
}

CLFOLD_END

#endif
