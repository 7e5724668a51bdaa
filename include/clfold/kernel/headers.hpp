// The files that a text includes, as they were at one moment.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/kernel/includes.hpp"

namespace clfold::detail {

/// A program is named by its text long before that is written out. Reading the files once keeps
/// the two in step. A template, so that only its users compile it.
class Headers {
 public:
  /// Reads what `text` includes, from beside the including file or else the current folder.
  explicit Headers(std::string_view text) {
    const std::vector<Token> tokens = tokenize(text);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      has_include_ = has_include_ || (tokens[i - 1].text == "#" && tokens[i].text == "include");
    }
    (void)expand(text, &files_);
  }

  /// Names and contents, to follow the text in a key. Empty for a text without an `#include`.
  [[nodiscard]] std::string listing() const {
    std::string all;
    for (const File& file : files_) {
      if (file.error != 0) continue;
      append(all,
             {"\n// ", quoted_literal(file.path), ", ", file.text.size(), " bytes:\n", file.text});
    }
    return all;
  }

  /// `text` with the files in place of its directives.
  [[nodiscard]] std::string put_into(std::string_view text) const { return expand(text, nullptr); }

 private:
  struct File {
    std::string path;
    std::string text;
    int error;
  };

  /// Files that are not yet known are read into `fresh`, if there is one.
  std::string expand(std::string_view text, std::vector<File>* fresh) const {
    if (!has_include_) return cat({text});
    const auto reader = [&](const std::string& path, std::string& bytes, std::size_t limit) {
      for (const File& file : files_) {
        if (file.path != path) continue;
        bytes = file.text;
        return file.error;
      }
      if (fresh == nullptr) return ENOENT;
      const int error = read_file(path, bytes, limit);
      fresh->push_back({path, error == 0 ? decode_source(bytes, path) : "", error});
      return error;
    };
    return IncludeExpander({"."}, reader).expand(text, "opencl");
  }

  bool has_include_ = false;
  std::vector<File> files_;
};

}  // namespace clfold::detail
