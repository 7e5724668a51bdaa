// The files that a text includes, as they were at one moment.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/includes.hpp"

CLFOLD_BEGIN_WARM

/// A program is named by its text long before that is written out. Reading the files once keeps
/// the two in step.
class Headers {
 public:
  /// Reads what `text` includes, from beside the including file or else the current folder.
  explicit Headers(std::string_view text) {
    const std::vector<Token> tokens = tokenize(text);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      has_include_ = has_include_ || (tokens[i - 1].text == "#" && tokens[i].text == "include");
    }
    if (!has_include_) return;
    IncludeExpander expander({"."});
    expander.expand(text, "opencl");
    files_ = expander.included();
  }

  /// Names and contents, to follow the text in a key. Empty for a text without an `#include`.
  [[nodiscard]] std::string listing() const {
    std::string all;
    for (const IncludedFile& file : files_) {
      if (file.error != 0) continue;
      append(all,
             {"\n// ", quoted_literal(file.path), ", ", file.text.size(), " bytes:\n", file.text});
    }
    return all;
  }

  /// `text` with the files in place of its directives.
  [[nodiscard]] std::string put_into(std::string_view text) const {
    return has_include_ ? IncludeExpander({"."}, files_).expand(text, "opencl") : cat({text});
  }

 private:
  bool has_include_ = false;
  std::vector<IncludedFile> files_;
};

CLFOLD_END
