// Refuses a map that changes plain C++ state while it is traced.
//
// A loop's body runs once however many steps there are, and both sides of a branch run. That is
// right only if running them changes nothing but the graph. So a check runs the map, and each loop
// and branch in it, more than once, and once without the parts that an element may skip.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/trace/checks.hpp"

namespace clfold::detail {

class PurityCheck {
 public:
  /// Tries `trace` unless it has passed for a graph like the one that it has just recorded.
  /// `identity` stands for the map.
  CLFOLD_FUNCTION static void once_for(const Graph& graph, const Callback& trace,
                                       std::uintptr_t identity);

  CLFOLD_FUNCTION static void run(const Callback& trace, bool accumulates_double);

  static bool is_running() { return current() != nullptr; }

  /// What `region` returns, which traces a branch, or a loop of at most so many `steps`.
  template <class Region>
  static auto around(const char* name, const Region& region, std::uint64_t steps = 2) {
    PurityCheck* check = current();
    const Nesting nesting(check);

    if (check != nullptr && Checking::is_on) check->examine(region, name, steps);
    return region();
  }

  /// Lives while nodes are recorded that may differ from run to run.
  class Exempt {
   public:
    /// Those of a generator, which goes on from where it was.
    Exempt() = default;
    /// Those of a part that an element may skip, for a check that does without it.
    explicit Exempt(bool may_be_skipped) {
      if (check_ != nullptr && !(may_be_skipped && check_->nesting_ > check_->level_))
        check_ = nullptr;
      is_optional_ = true;
    }
    Exempt(const Exempt&) = delete;
    Exempt& operator=(const Exempt&) = delete;
    ~Exempt() {
      if (check_ != nullptr) check_->exempt(first_, is_optional_);
    }

    [[nodiscard]] bool skips() const { return check_ != nullptr && check_->skips_; }

   private:
    PurityCheck* check_ = current();
    std::size_t first_ = check_ != nullptr ? check_->graph_.nodes.size() : 0;
    bool is_optional_ = false;
  };

 private:
  struct Nesting {
    explicit Nesting(PurityCheck* given) : check(given) {
      if (check != nullptr) ++check->nesting_;
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() {
      if (check != nullptr) --check->nesting_;
    }
    PurityCheck* check;
  };

  explicit PurityCheck(Graph& graph) : graph_(graph) {}

  static PurityCheck* current() {
    const Recorder* recorder = Recorder::innermost();
    return recorder != nullptr ? recorder->purity_check : nullptr;
  }

  CLFOLD_FUNCTION void examine(const Callback& part, const char* name, std::uint64_t steps = 2);

  CLFOLD_FUNCTION void exempt(std::size_t first, bool is_optional);

  Graph& graph_;
  std::vector<std::uint8_t> marks_;  // Of each node.
  unsigned nesting_ = 0;             // Loops and branches that are open.
  unsigned level_ = 0;               // Of the one whose runs are compared.
  bool is_comparing_ = false;
  bool skips_ = false;
  bool has_optional_ = false;
  bool has_regions_ = false;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/purity_inl.hpp"
#endif
