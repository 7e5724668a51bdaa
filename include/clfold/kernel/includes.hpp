// Puts included files into a kernel's text. The cache key then covers them, no path has to survive
// the driver's option parser, and they are decoded like the main file.
#pragma once

#include <algorithm>
#include <cerrno>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/core/files.hpp"
#include "clfold/kernel/decode.hpp"
#include "clfold/kernel/tokens.hpp"

CLFOLD_BEGIN_WARM

/// `text` as a string literal.
inline std::string quoted_literal(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    // Two question marks may start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && out.ends_with('?'))) out += '\\';
    out += static_cast<unsigned char>(c) < 0x20 ? ' ' : c;
  }
  return out + '"';
}

/// Blanks `inline` and `static` beside `kernel`: drivers refuse such a kernel, or drop it.
inline void make_kernels_external(std::string& text) {
  const std::vector<Token> tokens = tokenize(text);
  const auto blank = [&](const Token& token) {
    if (!is_one_of(token.text, "inline __inline __inline__ static")) return false;
    const auto first = static_cast<std::size_t>(token.text.data() - text.data());
    for (std::size_t i = 0; i < token.text.size(); ++i) text[first + i] = ' ';
    return true;
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text != "kernel" && tokens[i].text != "__kernel") continue;
    for (std::size_t j = i; j > 0 && blank(tokens[j - 1]);) --j;
    for (std::size_t j = i + 1;
         j < tokens.size() && (tokens[j].text == "void" || blank(tokens[j]));) {
      ++j;
    }
  }
}

/// The outcome of looking for an included file at `path`.
struct IncludedFile {
  std::string path;
  std::string text;
  int error;  // An `errno` value, or 0.
};

/// Conditions are left to the compiler, so a file that cannot be included becomes an `#error`,
/// which counts only where the directive would have.
class IncludeExpander {
 public:
  explicit IncludeExpander(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  /// Sees only these files, which another one has read, and leaves the disk alone.
  IncludeExpander(std::vector<std::string> folders, std::vector<IncludedFile> files)
      : folders_(std::move(folders)), included_(std::move(files)), may_read_(false) {}

  /// To be called once: `bytes` as one text, whose `#line` directives name the user's files.
  std::string expand(std::string_view bytes, const std::string& path) {
    add_file(bytes, path, true);
    return std::exchange(out_, {});
  }

  [[nodiscard]] const std::vector<IncludedFile>& included() const { return included_; }

 private:
  struct File {
    std::string text;  // Tells files apart, whatever path led to them.
    bool is_open = false;
    bool was_certain = false;  // It has been included outside every `#if`.
  };

  /// One pass over one file.
  struct Scan {
    std::string_view text;
    std::string path;
    std::vector<Token> tokens;
    std::size_t copied = 0;
    std::size_t line = 1;  // Of the byte at `copied`.

    [[nodiscard]] std::string_view at(std::size_t i) const {
      return i < tokens.size() ? tokens[i].text : "";
    }
    [[nodiscard]] std::size_t position(std::size_t i) const {
      return static_cast<std::size_t>(tokens[i].text.data() - text.data());
    }
    [[nodiscard]] bool starts_line(std::size_t i) const {
      return i == 0 ||
             (at(i - 1) != "\\" &&
              text.substr(0, position(i)).find('\n', position(i - 1)) != std::string_view::npos);
    }
    [[nodiscard]] std::string_view directive(std::size_t i) const {
      return at(i) == "#" && starts_line(i) ? at(i + 1) : "";
    }
    [[nodiscard]] int depth_change(std::size_t i) const {
      if (directive(i) == "endif") return -1;
      return directive(i).starts_with("if") ? 1 : 0;
    }
    /// Whether all of the file is inside `#ifndef X`, `#define X`, or its `#if !defined` form.
    [[nodiscard]] bool has_guard() const {
      std::size_t second = 1;
      while (second < tokens.size() && !starts_line(second)) ++second;
      const std::string_view name = at(at(second - 1) == ")" ? second - 2 : second - 1);
      const bool negates =
          directive(0) == "ifndef" || (at(2) == "!" && at(3) == "defined" && second < 8);
      if (!negates || directive(second) != "define" || at(second + 2) != name) return false;
      std::size_t end = 1;
      for (int depth = 1; depth > 0 && end < tokens.size(); ++end) {
        if (depth == 1 && directive(end).starts_with("el")) return false;
        depth += depth_change(end);
      }
      return end + 1 == tokens.size();
    }
    [[nodiscard]] bool has_pragma_once() const {
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (directive(i) == "pragma" && at(i + 2) == "once") return true;
      }
      return false;
    }
  };

  void copy(Scan& scan, std::size_t end) {
    for (; scan.copied < end; ++scan.copied) {
      out_ += scan.text[scan.copied];
      if (out_.back() == '\n') ++scan.line;
    }
  }

  void mark_line(const Scan& scan) {
    append(out_, {"\n#line ", scan.line, " ", quoted_literal(scan.path), "\n"});
  }

  void add_file(std::string_view bytes, const std::string& path, bool is_certain) {
    std::string text = decode_source(bytes, path);
    make_kernels_external(text);
    Scan scan{text, path, tokenize(text)};
    std::size_t index = 0;
    while (index < files_.size() && files_[index].text != text) ++index;
    if (index == files_.size()) files_.push_back({text});
    const bool once = scan.has_pragma_once();
    const bool guarded = scan.has_guard();
    if ((once || guarded) && (files_[index].is_open || files_[index].was_certain)) return;
    if (files_[index].is_open) {
      append(out_, {"#error ", quoted_literal(path), " includes itself"});
      return;
    }
    files_[index].is_open = true;
    files_[index].was_certain = is_certain;
    if (once) append(out_, {"\n#ifndef CLFOLD_ONCE_", index, "\n#define CLFOLD_ONCE_", index});
    add_text(scan, is_certain, guarded ? -1 : 0);
    if (once) out_ += "\n#endif\n";
    files_[index].is_open = false;
  }

  void add_text(Scan& scan, bool is_certain, int depth) {
    mark_line(scan);
    bool has_included = false;
    bool is_line_unsure = false;  // A `#line` in a group that is skipped has no effect.
    for (std::size_t i = 0; i < scan.tokens.size(); ++i) {
      if (scan.position(i) < scan.copied || !scan.starts_line(i)) continue;
      copy(scan, scan.position(i));
      if (is_line_unsure) mark_line(scan);
      const std::string_view directive = scan.directive(i);
      depth += scan.depth_change(i);
      is_line_unsure = has_included && (directive == "endif" || directive.starts_with("el"));
      if (directive == "pragma" && scan.at(i + 2) == "once") scan.copied = scan.position(i + 2) + 4;
      if (directive != "include") continue;
      add_include(scan, scan.position(i + 1) + directive.size(), is_certain && depth <= 0);
      mark_line(scan);
      has_included = true;
    }
    copy(scan, scan.text.size());
  }

  /// As `read_file`.
  int read_once(const std::string& path, std::string& bytes) {
    for (const IncludedFile& file : included_) {
      if (file.path != path) continue;
      bytes = file.text;
      return file.error;
    }
    if (!may_read_) return ENOENT;
    const int error = read_file(path, bytes, source_limit);
    included_.push_back({path, error == 0 ? decode_source(bytes, path) : "", error});
    return error;
  }

  /// Replaces the directive, whose file name comes at `start`.
  void add_include(Scan& scan, std::size_t start, bool is_certain) {
    start = scan.text.find_first_not_of(" \t", start);
    const char opening = scan.text[start];
    const std::size_t end = scan.text.find_first_of(opening == '<' ? ">\n" : "\"\n", start + 1);
    if ((opening != '"' && opening != '<') || scan.text[end] == '\n') {
      out_ += "#error an included file must be named in quotes, not by a macro";
      scan.copied = start;
      return;
    }
    scan.copied = end + 1;
    std::string name(scan.text.substr(start + 1, end - start - 1));
    std::replace(name.begin(), name.end(), '\\', '/');
    const bool is_absolute = is_absolute_path(name);
    std::string bytes;
    std::string path = is_absolute ? name : folder_of(scan.path) + name;
    int error = read_once(path, bytes);
    for (std::size_t i = 0; error == ENOENT && !is_absolute && i < folders_.size(); ++i) {
      path = cat({folders_[i], "/", name});
      error = read_once(path, bytes);
    }
    if (error != 0) {
      append(out_, {"#error cannot include ", quoted_literal(name), ": ", error_text(error)});
      return;
    }
    bytes_read_ += bytes.size() + 256;
    if (bytes_read_ > source_limit || ++nesting_ > 200) {
      fail<InvalidArgument>({"\"", scan.path, "\" includes over 16 MiB, or over 200 files deep"});
    }
    add_file(bytes, path, is_certain);
    --nesting_;
  }

  std::vector<std::string> folders_;
  std::vector<IncludedFile> included_;
  bool may_read_ = true;
  std::vector<File> files_;
  std::string out_;
  std::size_t bytes_read_ = 0;
  int nesting_ = 0;
};

CLFOLD_END
