// Defines how a chunk is added to the running sums of tallies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "clfold/algorithms/running/cells.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/jobs/effort.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/host.hpp"
#include "clfold/jobs/transform/job.hpp"
#include "clfold/schedule/place.hpp"

CLFOLD_BEGIN_WARM

/// The tally of each of a map's adds, or nothing unless every element makes the same few.
inline std::string fixed_adds(const Graph& map) {
  constexpr std::size_t most = 12;  // Each takes two arrays, of which any kernel can have 24.
  std::string tallies;
  for (const Node& node : map.nodes) {
    if (node.code != Code::tally) continue;
    if (node.scope != no_node || tallies.size() == most || map.has_derivatives()) return {};
    tallies += static_cast<char>(node.data / 2);
  }
  return tallies;
}

/// Of a key and its value.
inline std::uint64_t add_bytes(Type type) { return sizeof(std::uint32_t) + size_of(type); }

/// Makes the keys and values of such adds the outputs of the map.
inline void list_adds(Graph& map) {
  map.keep_only_position();
  map.outputs.clear();
  for (Node& node : map.nodes) {
    if (node.code != Code::tally) continue;
    map.outputs.insert(map.outputs.end(), {node.a, node.b});
    node = {.code = Code::literal, .type = Type::u32};
  }
}

/// Has one thread find a chunk's adds, if that is quicker than a pass that joins all cells.
inline bool find_few_adds(const Call& call, const TallyJob& job, std::vector<TallyAdd>& adds) {
  constexpr double add_seconds = 15e-9;
  constexpr double key_seconds = 30e-9;
  constexpr double pass_seconds = 10e-6;
  const double seconds = pass_seconds + key_seconds * job.shape.size();
  if (!call.is_plain() ||
      static_cast<double>(job.count) * (Effort(job).on_host() + add_seconds) >= seconds ||
      place_on(call.device(), job, Placing(call.options())) == Place::device) {
    return false;
  }
  require_own_buffers(job.map, call.device());
  struct LongLoop {};
  const auto poll = [end = now() + seconds] {
    if (now() > end) throw LongLoop{};  // NOLINT(hicpp-exception-baseclass)
  };
  const DefaultArithmetic arithmetic;
  const HostContext host{call.device(), Callback(poll)};
  HostAdds listed(job, host);
  try {
    listed.run({0, job.count});
  } catch (const LongLoop&) {
    return false;
  }
  adds = std::move(listed.adds);
  return true;
}

CLFOLD_FUNCTION RunningCells::Change RunningCells::compute(Call& call, const TallyJob& job) const {
  if (job.count == 0) return {.staged = staged_, .tallies = tallies_, .halvings = halvings_};
  if ((!cells_.empty() || staged_.size() != 0) && job.halvings != halvings_)
    fail<InvalidArgument>({"either all chunks of a tally are antithetic, or none is"});
  Change change;
  change.shape = job.shape;
  change.tallies = fixed_adds(job.map);
  change.halvings = job.halvings;
  const std::uint64_t bytes = change.tallies.size() * add_bytes(job.type);
  const bool may_stage =
      bytes != 0 && !call.has_ranks() && (staged_.size() == 0 || change.tallies == tallies_);
  const std::uint64_t capacity = may_stage ? staging_.capacity_for(job.shape.size(), bytes) : 0;
  if (job.count <= capacity / 2) {
    TransformJob listing(job.type, job.count, job.launch, staging_.device());
    listing.map = Graph(job.map);
    list_adds(listing.map);
    const bool fits = staged_.size() + job.count <= capacity;
    if (!fits) change.cells = joined(job, {});
    change.staged = staging_.append(call, listing, fits ? staged_ : change.staged, capacity);
  } else if (!cells_.empty() && left_.size() < job.shape.pitch() &&
             find_few_adds(call, job, change.adds)) {
    change.staged = staged_;
    change.tallies = tallies_;
  } else {
    change.cells = joined(job, call.run(job));
  }
  return change;
}

CLFOLD_FUNCTION Partial RunningCells::joined(const TallyJob& like, Partial fresh,
                                             TallyOutput* output) const {
  const auto add = [&](auto&& more) {
    if (fresh.empty()) {
      fresh = std::forward<decltype(more)>(more);
    } else if (!more.empty()) {
      like.join(fresh, more, 0);
    }
  };
  if (const std::uint64_t count = staged_.size(); count != 0) {
    TallyJob job(like.type, count, like.launch);
    job.shape = like.shape;
    job.halvings = halvings_;
    job.output = output;
    if (output != nullptr && cells_.empty()) job.runs_alone();
    // The bytes of an add's two columns, and of the first.
    const std::uint64_t pitch = staged_.block->size / tallies_.size();
    const std::uint64_t keys = pitch / add_bytes(job.type) * sizeof(std::uint32_t);
    record_job(job.map, job.type == Type::f64, [&](const Position& /*position*/) {
      Recorder& recorder = Recorder::current();
      const Value<std::uint32_t> repeated = repeated_lanes();
      for (std::size_t i = 0; i < tallies_.size(); ++i) {
        const auto key = load<std::uint32_t>(staged_.values(Type::u32, i * pitch, count));
        const std::uint64_t values = add_array(staged_.values(job.type, i * pitch + keys, count));
        const NodeId value =
            recorder.add({.code = Code::load, .type = job.type, .varying = true, .data = values});
        record_add(job.shape, static_cast<std::size_t>(tallies_[i]), key | repeated,
                   Typed{recorder.operand(value), job.type});
      }
      detail::output(Value<std::uint32_t>(constant(0)));
    });
    add(staging_.run(job));
  }
  add(cells_);
  if (!left_.empty()) Cells(like.shape, fresh).spill(left_);
  return fresh;
}

CLFOLD_FUNCTION void RunningCells::commit(Change change) {
  const std::size_t most = left_.size() + 2 * change.adds.size();
  if (most > left_.capacity()) left_.reserve(2 * most);  // Nothing after this can throw.
  if (!change.adds.empty()) add_to_cells(change.shape, change.adds, cells_, left_);
  halvings_ = change.halvings;
  staged_ = std::move(change.staged);
  tallies_.swap(change.tallies);
  if (change.cells.empty()) return;
  cells_.swap(change.cells);
  left_.clear();
}

CLFOLD_FUNCTION Partial RunningCells::total(TallyJob& job) const {
  job.halvings = halvings_;
  return joined(job, {}, job.output);
}

CLFOLD_END
