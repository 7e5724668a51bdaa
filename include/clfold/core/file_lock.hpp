// Keeps a second process or thread away from a file.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string>
#include <utility>

#include "clfold/core/files.hpp"

#ifndef _WIN32
#include <sys/file.h>
#endif

CLFOLD_BEGIN_COLD

/// Holds the file `path`, which it makes and removes. The system lets go when a process dies, so a
/// file that is left behind stops nobody.
class FileLock {
 public:
  explicit FileLock(std::string path) : path_(std::move(path)), error_(acquire()) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  /// 0 if it is held, `EBUSY` if another holds it, or another `errno` value.
  [[nodiscard]] int error() const { return error_; }

#ifdef _WIN32
  ~FileLock() {
    if (file_ >= 0) _close(file_);
  }

 private:
  int acquire() {
    if (path_.find('\0') != std::string::npos) return EINVAL;
    const std::wstring path = wide_text(path_);
    file_ = _wsopen(path.c_str(), _O_CREAT | _O_RDWR | _O_TEMPORARY | _O_NOINHERIT, _SH_DENYRW,
                    _S_IREAD | _S_IWRITE);
    const int error = file_ < 0 ? last_error() : 0;
    return error == EACCES && _waccess(path.c_str(), 0) == 0 ? EBUSY : error;
  }
#else
  ~FileLock() {
    if (error_ == 0) remove_file(path_);
    if (file_ >= 0) ::close(file_);
  }

 private:
  int acquire() {
    if (path_.find('\0') != std::string::npos) return EINVAL;
    for (;; ::close(file_)) {
      file_ = ::open(path_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0666);
      if (file_ < 0) return last_error();
      // Some cluster file systems have no locks, and must still take checkpoints.
      if (::flock(file_, LOCK_EX | LOCK_NB) != 0) return errno == EWOULDBLOCK ? EBUSY : 0;
      // The last holder may have removed the file between the two calls.
      struct stat held{};
      if (::fstat(file_, &held) != 0 || held.st_nlink != 0) return 0;
    }
  }
#endif

  std::string path_;
  int file_ = -1;
  int error_;
};

CLFOLD_END
