// What system.hpp offers, for Windows. Its narrow calls take a local code page, which cannot spell
// every path, so only the wide ones are made.
#pragma once

#ifdef _WIN32

#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <share.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>

#include "clfold/core/file_status.hpp"
#include "clfold/core/text.hpp"

// As in <windows.h>, which would give users its macros.
extern "C" {
__declspec(dllimport) int __stdcall MultiByteToWideChar(unsigned, unsigned long, const char*, int,
                                                        wchar_t*, int);
__declspec(dllimport) int __stdcall WideCharToMultiByte(unsigned, unsigned long, const wchar_t*,
                                                        int, char*, int, const char*, int*);
__declspec(dllimport) int __stdcall MoveFileExW(const wchar_t*, const wchar_t*, unsigned long);
__declspec(dllimport) unsigned long __stdcall GetLastError();
}

CLFOLD_BEGIN_COLD

inline constexpr const char* path_separators = "/\\";
inline constexpr unsigned utf8_code_page = 65001;

/// A path is UTF-8. One that cannot be is in the local code page, as the arguments of `main` are.
inline std::wstring wide_text(const std::string& text) {
  constexpr unsigned local_code_page = 0;
  constexpr unsigned long refuse_invalid = 8;
  const auto size = static_cast<int>(text.size());
  std::wstring wide(text.size(), L'\0');
  int length =
      ::MultiByteToWideChar(utf8_code_page, refuse_invalid, text.data(), size, wide.data(), size);
  if (length == 0)
    length = ::MultiByteToWideChar(local_code_page, 0, text.data(), size, wide.data(), size);
  wide.resize(static_cast<std::size_t>(length));
  return wide;
}

inline std::string utf8_text(const std::wstring& wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(static_cast<std::size_t>(
      ::WideCharToMultiByte(utf8_code_page, 0, wide.data(), static_cast<int>(wide.size()),
                            text.data(), static_cast<int>(text.size()), nullptr, nullptr)));
  return text;
}

inline std::string environment_path(const char* name) {
  const wchar_t* value = _wgetenv(wide_text(name).c_str());
  return value == nullptr ? std::string() : utf8_text(value);
}

inline int process_id() { return _getpid(); }
inline bool sync_file(std::FILE* file) { return _commit(_fileno(file)) == 0; }
inline bool sync_folder(const std::string& /*path*/) { return true; }
inline bool copy_permissions(const std::string& /*from*/, std::FILE* /*to*/) { return true; }
inline bool remove_file(const std::string& path) { return _wremove(wide_text(path).c_str()) == 0; }

inline std::FILE* open_to_read(const std::string& path) {
  return _wfopen(wide_text(path).c_str(), L"rb");
}

/// msvcrt's `fopen` lacks the mode `x`.
inline std::FILE* open_new_file(const std::string& path) {
  const int file =
      _wsopen(wide_text(path).c_str(), _O_CREAT | _O_EXCL | _O_WRONLY | _O_BINARY | _O_NOINHERIT,
              _SH_DENYNO, _S_IREAD | _S_IWRITE);
  if (file < 0) return nullptr;
  std::FILE* stream = _fdopen(file, "wb");
  if (stream == nullptr) _close(file);
  return stream;
}

/// It fails while another process, such as a virus scanner, has either file open. So it is tried
/// for two seconds.
inline bool replace_file(const std::string& from, const std::string& to) {
  constexpr unsigned long replace_and_write_through = 1 | 8;
  constexpr unsigned long access_denied = 5;
  constexpr unsigned long sharing_violation = 32;
  const std::wstring source = wide_text(from);
  const std::wstring target = wide_text(to);
  for (int pause = 1;; pause *= 2) {
    if (::MoveFileExW(source.c_str(), target.c_str(), replace_and_write_through) != 0) return true;
    const unsigned long error = ::GetLastError();
    const bool is_held = error == access_denied || error == sharing_violation;
    if (!is_held || pause > 1024) {
      errno = is_held ? EACCES : EIO;
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
  }
}

inline void touch_file(const std::string& path) {
  std::error_code ignored;
  std::filesystem::last_write_time(wide_text(path), std::filesystem::file_time_type::clock::now(),
                                   ignored);
}

inline std::string link_target(const std::string& path) {
  std::error_code ignored;
  return utf8_text(std::filesystem::read_symlink(wide_text(path), ignored).native());
}

inline bool make_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(wide_text(path), ignored);
  return std::filesystem::is_directory(wide_text(path), ignored);
}

template <class Visit>
void for_each_file(const std::string& folder, const Visit& visit) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(wide_text(folder), error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_regular_file(ignored)) continue;
    visit(FileStatus{cat({folder, "/", utf8_text(entry->path().filename().native())}),
                     entry->file_size(ignored),
                     entry->last_write_time(ignored).time_since_epoch().count()});
  }
}

CLFOLD_END

#endif
