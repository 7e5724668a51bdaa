// Where the results of lines go, and how they travel in partial results.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "clfold/codegen/record.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

class LineOutput {
 public:
  /// Takes the `Record`s of `count` lines, on the caller's thread. Lines come in any order.
  virtual void take(std::uint64_t first, std::uint64_t count, const char* records) = 0;

  /// A buffer whose elements are the records, and which kernels on `home` write themselves.
  struct Direct {
    Device home;
    const Memory* memory;
    std::uint64_t first_byte;
    std::uint64_t empty_bits;  // Of each field of an empty line.
  };

  [[nodiscard]] std::uint64_t empty_bits() const { return direct ? direct->empty_bits : 0; }

  std::optional<Direct> direct;
  bool takes_early = true;  // Otherwise the records stay in the partials until the end.

 protected:
  LineOutput() = default;
  LineOutput(const LineOutput&) = default;
  LineOutput& operator=(const LineOutput&) = default;
  ~LineOutput() = default;
};

/// A partial is a series of these, each followed by its `bytes`. A `length` of 0 stands for the
/// records of the lines in `part`. Any other says that they are the states of the subtree `part` of
/// a `line` so long.
struct LineRun {
  Part part;
  std::uint64_t line = 0;
  std::uint64_t length = 0;
  std::uint64_t bytes = 0;

  /// Appends the run, and returns the place for its bytes.
  char* append_to(Partial& partial) const {
    partial.append(reinterpret_cast<const char*>(this), sizeof *this).append(bytes, '\0');
    return partial.data() + (partial.size() - bytes);
  }

  /// Calls `visit(run, bytes)` for each.
  template <class Visit>
  static void for_each(const Partial& partial, const Visit& visit) {
    LineRun run;
    for (std::size_t at = 0; at < partial.size(); at += sizeof run + run.bytes) {
      std::memcpy(static_cast<void*>(&run), &partial[at], sizeof run);
      visit(run, &partial[at + sizeof run]);
    }
  }
};

}  // namespace clfold::detail
