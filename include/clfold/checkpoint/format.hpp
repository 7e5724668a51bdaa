// Turns the content of a checkpoint into the file's bytes and back. See docs/checkpoints.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/checkpoint/corrections.hpp"
#include "clfold/checkpoint/identity.hpp"
#include "clfold/jobs/partial_results.hpp"

namespace clfold::detail {

/// Of the files that are written. Versions 2 and later have one layout.
inline constexpr std::uint64_t checkpoint_version = corrections.back().format;

struct SavedWork {
  std::uint64_t version = checkpoint_version;
  JobIdentity job;
  bool keeps_promise = true;                // Version 1 does not say.
  std::vector<PartialResults::Tree> trees;  // In order, and apart.
  std::vector<PartialResults::Tree>
      totals;  // The results of finished steps. Each starts at element 0.

  struct Pass {
    std::uint64_t digest;  // Of its job.
    Partial result;
  };
  std::vector<Pass> passes;  // Of a call that has several, in place of trees and totals.
};

class CheckpointFormat {
 public:
  static std::string encode(const SavedWork& work) {
    const JobIdentity& job = work.job;
    std::string text = cat({magic, checkpoint_version, "\njob ", job.type, " ", job.count, " ",
                            hexadecimal(job.operation, 16), " ", hexadecimal(job.map, 16), "\n",
                            work.keeps_promise ? kept : waived});
    std::size_t size = text.size() + 16;
    for (const auto* saved : {&work.trees, &work.totals}) {
      for (const PartialResults::Tree& tree : *saved) size += 2 * tree.partial.size() + 64;
    }
    for (const SavedWork::Pass& pass : work.passes) size += 2 * pass.result.size() + 32;
    text.reserve(size);
    for (const PartialResults::Tree& tree : work.trees) append_tree(text, "tree ", tree);
    for (const PartialResults::Tree& total : work.totals) append_tree(text, "total ", total);
    for (const SavedWork::Pass& pass : work.passes) {
      append(text, {"pass ", hexadecimal(pass.digest, 16), " "});
      append_result(text, pass.result);
    }
    return seal(std::move(text));
  }

  /// Takes any bytes. What is no sound checkpoint is an `InvalidArgument` that names `path`.
  /// What editors and transfers add does no harm: carriage returns, a byte order mark, blank ends.
  static SavedWork decode(std::string bytes, std::string_view path) {
    std::erase(bytes, '\r');
    bytes.resize(bytes.find_last_not_of("\n ") + 1);
    CheckpointFormat reader(bytes, path);
    reader.skip("\xEF\xBB\xBF");
    return reader.read();
  }

 private:
  static constexpr std::string_view magic = "clfold checkpoint ";
  static constexpr std::string_view kept = "promise kept\n";
  static constexpr std::string_view waived = "promise waived\n";
  static constexpr std::string_view digits = "0123456789abcdef";

  CheckpointFormat(std::string_view bytes, std::string_view path) : rest_(bytes), path_(path) {}

  static void append_tree(std::string& text, const char* kind, const PartialResults::Tree& tree) {
    append(text, {kind, tree.part.first, " ", tree.part.count, " "});
    append_result(text, tree.partial);
  }

  static void append_result(std::string& text, const Partial& result) {
    for (const char byte : result) {
      text += digits[static_cast<unsigned char>(byte) / 16];
      text += digits[static_cast<unsigned char>(byte) % 16];
    }
    text += result.empty() ? "-\n" : "\n";
  }

  SavedWork read() {
    SavedWork work;
    work.version = read_frame();
    require(skip("job "), "it names no job");
    work.job.type = word(' ');
    work.job.count = number(' ', 10);
    work.job.operation = number(' ', 16);
    work.job.map = number('\n', 16);
    if (work.version > 1) {
      work.keeps_promise = !skip(waived);
      require(!work.keeps_promise || skip(kept), "it does not say whether it keeps the promise");
    }
    const std::uint64_t count = work.job.count;
    for (std::uint64_t end = 0; skip("tree "); end = work.trees.back().part.end()) {
      const Part part = work.trees.emplace_back(tree(count)).part;
      require(part.first >= end && part.first % row_size == 0 &&
                  first_subtree(part, ~std::uint64_t{0}, count).count == part.count,
              "a tree is out of place");
    }
    for (std::uint64_t end = 0; skip("total "); end = work.totals.back().part.end()) {
      const Part part = work.totals.emplace_back(tree(count)).part;
      require(part.first == 0 && part.count > end, "a total is out of place");
    }
    while (work.version > 1 && skip("pass ")) work.passes.push_back({number(' ', 16), result()});
    require(rest_.empty(), "it has a line of an unknown kind");
    return work;
  }

  /// The version comes before the checksum, which a later version may compute differently.
  std::uint64_t read_frame() {
    std::string_view content = rest_;
    if (!skip(magic)) {
      fail<InvalidArgument>({"\"", path_, "\" is damaged, or is not a clfold checkpoint"});
    }
    const std::uint64_t found = number('\n', 10);
    require(found != 0, "its version is 0");
    if (found > checkpoint_version) {
      fail<InvalidArgument>({"the checkpoint \"", path_, "\" has the newer version ", found,
                             "; this clfold reads up to version ", checkpoint_version});
    }
    const std::size_t header = content.size() - rest_.size();
    require(unseal(content) && content.size() >= header, "its checksum does not match");
    rest_ = content.substr(header);
    return found;
  }

  PartialResults::Tree tree(std::uint64_t total) {
    PartialResults::Tree tree;
    tree.part.first = number(' ', 10);
    tree.part.count = number(' ', 10);
    require(tree.part.count != 0 && tree.part.first <= total &&
                tree.part.count <= total - tree.part.first,
            "a run of elements lies outside the job");
    require(tree.part.end() % row_size == 0 || tree.part.end() == total,
            "a run of elements ends inside a row");
    tree.partial = result();
    return tree;
  }

  Partial result() {
    const std::string_view text = word('\n');
    Partial bytes;
    if (text == "-") return bytes;
    require(text.size() % 2 == 0, "a result has half a byte");
    bytes.reserve(text.size() / 2);
    for (std::size_t i = 0; i < text.size(); i += 2)
      bytes += static_cast<char>(digit(text[i], 16) * 16 + digit(text[i + 1], 16));
    return bytes;
  }

  bool skip(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::string_view word(char end) {
    const std::size_t length = rest_.find(end);
    require(length != std::string_view::npos && length != 0, "a line is cut short");
    const std::string_view found = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return found;
  }

  std::uint64_t number(char end, std::uint64_t base) {
    std::uint64_t value = 0;
    for (const char character : word(end)) {
      const std::uint64_t next = digit(character, base);
      require(value <= (~std::uint64_t{0} - next) / base, "a number is too large");
      value = value * base + next;
    }
    return value;
  }

  [[nodiscard]] std::uint64_t digit(char character, std::uint64_t base) const {
    const std::size_t value = digits.find(character);
    require(value < base, "a number is malformed");
    return value;
  }

  void require(bool sound, const char* fault) const {
    if (!sound) fail<InvalidArgument>({"the checkpoint \"", path_, "\" is damaged: ", fault});
  }

  std::string_view rest_;
  std::string_view path_;
};

}  // namespace clfold::detail
