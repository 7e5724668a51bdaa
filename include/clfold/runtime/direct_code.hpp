// Machine code that PoCL has made, loaded so that the host can call it.
#pragma once

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/core/files.hpp"
#include "clfold/core/host.hpp"
#include "clfold/core/scalar.hpp"

CLFOLD_BEGIN_COLD

/// Runs one work-item of a kernel; see codegen/direct_text.hpp.
using DirectEntry = void (*)(const void* arguments, std::uint64_t item, std::uint64_t layer,
                             std::uint64_t items);

/// A private copy of the driver's shared library. So it stays loaded whatever the driver does, and
/// a later process can load it without the driver's compiler.
class DirectCode {
 public:
  /// The library that has the functions at these `addresses`, after their offsets in it. Empty if
  /// there is no such file.
  static std::string image_of(const std::vector<std::uint64_t>& addresses) {
    std::string image;
#ifdef __linux__
    Dl_info where{};
    for (const std::uint64_t address : addresses) {
      const void* library = where.dli_fbase;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      if (dladdr(reinterpret_cast<const void*>(address), &where) == 0) return {};
      if (library != nullptr && library != where.dli_fbase) return {};
      const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(where.dli_fbase);
      image.append(reinterpret_cast<const char*>(&offset), sizeof offset);
    }
    std::string file;
    if (where.dli_fname == nullptr || read_file(where.dli_fname, file, 1U << 30U) != 0) return {};
    image += file;
#else
    (void)addresses;
#endif
    return image;
  }

  /// Null unless the image loads and its probe works.
  static std::unique_ptr<DirectCode> load(std::string_view image, std::vector<std::string> names) {
    const std::size_t header = names.size() * sizeof(std::uint64_t);
    if (image.size() <= header) return nullptr;
    std::unique_ptr<DirectCode> code(new DirectCode(std::move(names)));
    const std::uintptr_t base = code->open(image.substr(header));
    if (base == 0) return nullptr;
    for (std::size_t at = 0; at < header; at += sizeof(std::uint64_t)) {
      std::uint64_t offset = 0;
      std::memcpy(&offset, &image[at], sizeof offset);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      code->entries_.push_back(reinterpret_cast<DirectEntry>(base + offset));
    }
    return code->works() ? std::move(code) : nullptr;
  }

  DirectCode(const DirectCode&) = delete;
  DirectCode& operator=(const DirectCode&) = delete;
  ~DirectCode() {
#ifdef __linux__
    if (library_ != nullptr) dlclose(library_);
#endif
  }

  [[nodiscard]] DirectEntry entry(std::string_view name) const {
    return entries_.at(
        static_cast<std::size_t>(std::find(names_.begin(), names_.end(), name) - names_.begin()));
  }

 private:
  explicit DirectCode(std::vector<std::string> names) : names_(std::move(names)) {}

  /// Returns where the library has been loaded, or 0.
  std::uintptr_t open([[maybe_unused]] std::string_view bytes) {
#ifdef __linux__
    const int file = memfd_create("clfold", MFD_CLOEXEC);
    if (file < 0) return 0;
    // The loader takes a path that it knows for the library that had it, and a file's number is
    // used again. So each path spells a serial number in slashes and dots.
    static std::atomic<std::uint64_t> serials = 0;
    std::string path = cat({"/proc/", process_id(), "/fd/"});
    for (std::uint64_t serial = ++serials; serial != 0; serial /= 2)
      path += serial % 2 == 0 ? "/" : "./";
    if (::write(file, bytes.data(), bytes.size()) == std::ssize(bytes))
      library_ = dlopen(cat({path, file}).c_str(), RTLD_NOW | RTLD_LOCAL);
    ::close(file);
    const link_map* map = nullptr;
    if (library_ != nullptr && dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0)
      return map->l_addr;
#endif
    return 0;
  }

  /// Calls `direct_probe`, with noise in the bytes that its narrow arguments do not fill.
  [[nodiscard]] bool works() const {
    constexpr std::uint64_t noise = 0xA5A5A5A500000000;
    constexpr std::uint64_t large = 0x0123456789ABCDEF;
    constexpr std::uint64_t tiny = 5;  // The bits of a denormal.
    std::array<std::uint64_t, 3> out{};
    const std::array<std::uint64_t, 4> arguments{
        noise | 0xFF03U, reinterpret_cast<std::uintptr_t>(out.data()), noise | tiny, large};
    const DefaultArithmetic arithmetic;
    entries_.back()(arguments.data(), 1, 7, 11);
    return out == decltype(out){0, large * 3 + 2 * tiny + 77, 0};
  }

  void* library_ = nullptr;
  std::vector<std::string> names_;
  std::vector<DirectEntry> entries_;
};

CLFOLD_END
