// Refuses a map that changes plain C++ state while it is traced.
//
// A loop's body runs once however many steps there are, and both sides of a branch run. That is
// right only if running them changes nothing but the graph. So a check runs the map, and each loop
// and branch in it, more than once, and once without the parts that an element may skip.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/trace/checks.hpp"

namespace clfold::detail {

class PurityCheck {
 public:
  /// Tries `trace` unless it has passed for a graph like the one that it has just recorded.
  template <class Trace>
  static void once_for(const Graph& graph, const Trace& trace) {
    static const char identity = 0;
    const std::uint64_t key = key_of(graph, reinterpret_cast<std::uintptr_t>(&identity));
    std::atomic<std::uint64_t>& slot = passed[key >> 54U];
    if (slot.load(std::memory_order_relaxed) == key) return;
    run(Callback(&trace), graph.accumulates_double);
    slot.store(key, std::memory_order_relaxed);
  }

  static void run(const Callback& trace, bool accumulates_double) {
    Graph graph;
    graph.accumulates_double = accumulates_double;
    Recorder recorder(&graph);
    PurityCheck check(graph);
    recorder.purity_check = &check;
    check.examine(trace, "the map");
    if (check.has_regions_) trace();
  }

  static bool is_running() { return current() != nullptr; }

  /// What `region` returns, which traces a branch, or a loop of at most so many `steps`.
  template <class Region>
  static auto around(const char* name, const Region& region, std::uint64_t steps = 2) {
    PurityCheck* check = current();
    const Nesting nesting(check);
    const auto without_result = [&] { (void)region(); };
    if (check != nullptr && Checking::is_on) check->examine(Callback(&without_result), name, steps);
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
  /// Deep nests are traced again for each level, which must not take long.
  static constexpr std::size_t node_budget = 4 * Graph::node_limit;
  static constexpr std::uint64_t most_steps = 400;  // The days of a year.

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

  /// The nodes from `first` to before `end`.
  struct Run {
    NodeId first;
    NodeId end;
    std::size_t first_array;
  };

  enum Mark : std::uint8_t { of_generator = 1, optional = 2 };

  explicit PurityCheck(Graph& graph) : graph_(graph) {}

  static PurityCheck* current() {
    const Recorder* recorder = Recorder::innermost();
    return recorder != nullptr ? recorder->purity_check : nullptr;
  }

  /// A factor of 1 or a step of 0 can hide a change that another value would show.
  static std::uint64_t key_of(const Graph& graph, std::uint64_t key) {
    const auto mix = [&](std::uint64_t word) { key = (key ^ word) * 0x9E3779B97F4A7C15 + 1; };
    for (const Node& node : graph.nodes)
      mix(to_bits(node.a) << 32U ^ to_bits(node.b) << 8U ^ static_cast<std::uint64_t>(node.code));
    for (const auto [type, bits] : graph.parameters) {
      const std::uint64_t one = type == Type::f32   ? to_bits(1.0F)
                                : type == Type::f64 ? to_bits(1.0)
                                                    : 1;
      if (graph.has_regions) mix(bits == 0 ? 1 : bits == one ? 2 : 3);
    }
    return key;
  }

  void examine(const Callback& part, const char* name, std::uint64_t steps = 2) {
    has_regions_ = has_regions_ || nesting_ != 0;
    if (is_comparing_ || graph_.nodes.size() > node_budget) return;
    is_comparing_ = true;
    has_optional_ = false;
    level_ = nesting_;
    const Run first = record(part);
    bool is_same = agree(first, record(part), of_generator);
    // A counter may show only at a later step, as in `++month % 12 == 0`.
    const std::size_t enough = std::min(graph_.nodes.size() + node_budget / 8, node_budget / 2);
    for (std::uint64_t k = 2;
         is_same && k < std::min(steps, most_steps) && graph_.nodes.size() < enough; ++k)
      is_same = agree(first, record(part), of_generator);
    if (!is_same) {
      fail<InvalidArgument>(
          {name,
           " changes plain C++ state, as by `t += dt`, `w[k++]` or a draw from <random>, but it "
           "runs only once, to be traced; make that part of a loop's state, compute it from the "
           "step, or draw from `rng`"});
    }
    skips_ = true;
    if (has_optional_ && !agree(first, record(part), of_generator | optional)) {
      fail<InvalidArgument>(
          {"a side of a branch or a loop's body changes plain C++ state that is used afterwards, "
           "but it runs once, to be traced, whichever way an element goes; return a value from "
           "it"});
    }
    is_comparing_ = skips_ = false;
  }

  Run record(const Callback& part) {
    const auto first = static_cast<NodeId>(graph_.nodes.size());
    const std::size_t first_array = graph_.arrays.size();
    const std::size_t private_bytes = graph_.private_bytes;
    part();
    graph_.private_bytes = private_bytes;
    return {first, static_cast<NodeId>(graph_.nodes.size()), first_array};
  }

  void exempt(std::size_t first, bool is_optional) {
    has_optional_ = has_optional_ || is_optional;
    while (marks_.size() < graph_.nodes.size()) marks_.push_back(0);
    for (; first < marks_.size(); ++first) marks_[first] |= is_optional ? optional : of_generator;
  }

  /// The nodes of the run without the `ignored` marks. Notes their `places`, from 1 on.
  std::vector<NodeId> kept_of(const Run& run, int ignored, std::vector<NodeId>& places) const {
    std::vector<NodeId> kept;
    for (NodeId id = run.first; id < run.end; ++id) {
      const bool is_kept = index_of(id) >= marks_.size() || (marks_[index_of(id)] & ignored) == 0;
      if (is_kept) kept.push_back(id);
      places.push_back(is_kept ? static_cast<NodeId>(kept.size()) : 0);
    }
    return kept;
  }

  [[nodiscard]] bool agree(const Run& one, const Run& other, int ignored) const {
    std::array<std::vector<NodeId>, 2> places;
    const std::array kept{kept_of(one, ignored, places[0]), kept_of(other, ignored, places[1])};
    // What precedes both runs has one name in each, and what is ignored has the name 0.
    const auto name = [&](NodeId id, std::size_t side) {
      const NodeId first = side == 0 ? one.first : other.first;
      if (id >= first) return places[side][index_of(id - first)];
      const bool is_drawn = id != no_node && id >= one.first && index_of(id) < marks_.size() &&
                            (marks_[index_of(id)] & of_generator) != 0;
      return is_drawn ? 0 : -2 - id;
    };
    bool same = kept[0].size() == kept[1].size();
    for (std::size_t k = 0; same && k < kept[0].size(); ++k) {
      const Node& x = graph_[kept[0][k]];
      const Node& y = graph_[kept[1][k]];
      same = x.code == y.code && x.type == y.type && x.function == y.function && x.name == y.name &&
             has_same_data(x, y, other.first_array);
      for (std::size_t i = 0; same && i < Graph::operand_count(x); ++i)
        same = name(graph_.operand(x, i), 0) == name(graph_.operand(y, i), 1);
    }
    return same;
  }

  [[nodiscard]] bool has_same_data(const Node& x, const Node& y, std::size_t first_new) const {
    if (x.code == Code::parameter)
      return graph_.parameters[x.data].bits == graph_.parameters[y.data].bits;
    if (x.code != Code::gather || x.data == y.data)
      return x.code != Code::literal || x.data == y.data;
    // A table may be made anew in each run.
    const Array& one = graph_.arrays[x.data];
    const Array& other = graph_.arrays[y.data];
    if (one.size != other.size) return false;
    if (one.host == nullptr || other.host == nullptr) return y.data >= first_new;
    return std::memcmp(one.host, other.host, one.bytes(one.size)) == 0;
  }

  static inline std::array<std::atomic<std::uint64_t>, 1024> passed{};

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
