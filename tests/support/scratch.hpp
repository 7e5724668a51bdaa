// Folders, files and environment variables that last as long as a test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace test {

inline std::string read_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline void write_bytes(const std::string& path, std::string_view bytes) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

inline std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    paths.push_back(entry.path().string());
  }
  return paths;
}

/// A new folder, whose path has a space and an accent in it.
class Scratch {
 public:
  Scratch() { std::filesystem::create_directories(path("")); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const {
    return root_.string() + "/a b/é/" + name;
  }

  /// Writes a file and returns its path.
  std::string write(const std::string& name, std::string_view bytes) const {
    write_bytes(path(name), bytes);
    return path(name);
  }

 private:
  std::filesystem::path root_ = std::filesystem::temp_directory_path() /
                                ("clfold-test-" + std::to_string(std::random_device{}()));
};

// NOLINTBEGIN(concurrency-mt-unsafe): tests change the environment from their main thread only.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace test
