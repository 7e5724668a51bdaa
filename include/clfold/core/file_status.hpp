// What a folder's listing tells of a file.
#pragma once

#include <cstdint>
#include <string>

namespace clfold::detail {

struct FileStatus {
  std::string path;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // Only the order means anything.
};

}  // namespace clfold::detail
