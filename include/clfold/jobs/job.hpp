// One pass of a call, in a form that any device can take any subtree of.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "clfold/core/function_ref.hpp"
#include "clfold/core/order.hpp"
#include "clfold/core/owned.hpp"
#include "clfold/jobs/computation.hpp"

namespace clfold::detail {

/// The bytes of a subtree's result, the same whichever device made them.
using Partial = std::string;

/// For a partial that is an array of counts.
template <class Count>
Count count_at(const Partial& counts, std::size_t slot) {
  Count count = 0;
  std::memcpy(&count, &counts[slot * sizeof count], sizeof count);
  return count;
}

inline void set_count(Partial& counts, std::size_t slot, std::uint64_t count) {
  std::memcpy(&counts[slot * sizeof count], &count, sizeof count);
}

/// A job made ready on one device. For one thread at a time. Its destructor leaves the job alone,
/// and its kernels read no host memory but the map's arrays (see `wait_for_driver`).
class Runner {
 public:
  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  /// Says, before the next piece is cut, how many elements are left of the work at hand.
  virtual void expect(std::uint64_t /*elements*/) {}

  /// Whether the host has computed the last piece.
  [[nodiscard]] virtual bool is_on_host() const { return false; }

  /// The most elements that the next `run` can take.
  [[nodiscard]] virtual std::uint64_t capacity() const = 0;

  /// The part of the last `run`'s time that no number of elements would change.
  [[nodiscard]] virtual double fixed_seconds() const { return 0; }

  /// Computes one subtree and waits for it.
  virtual Partial run(Part part) = 0;
};

/// Of a job whose subtrees have results.
class Joinable {
 public:
  virtual ~Joinable() = default;

  /// Joins to `left` the subtree that follows it, which has `right_count` elements.
  virtual void join(Partial& left, const Partial& right, std::uint64_t right_count) const = 0;

  /// The same on any thread, for a job whose `join` also hands results to the caller.
  inline virtual void join_aside(Partial& left, const Partial& right,
                                 std::uint64_t right_count) const;

  bool in_any_order = false;  // Partials may be joined as they come.
};

/// Of a job whose partials a checkpoint can keep.
class Savable {
 public:
  virtual ~Savable() = default;

  /// Whether bytes from a file can be used as a partial.
  [[nodiscard]] virtual bool is_sound(const Partial& partial) const = 0;

  /// Whether any bytes from an older file stand for the result that is now `fresh`. What differs
  /// between devices or releases for one and the same job has no say.
  [[nodiscard]] virtual bool agrees(const Partial& saved, const Partial& fresh) const = 0;
};

struct TeamPlan;

/// What a runner on the host is given. Its members may change between pieces.
struct HostContext {
  const Device& device;  // That the host stands in for, or is.
  /// Called now and then inside loops, on any thread. It throws to end the piece.
  std::optional<Callback> poll{};
  const TeamPlan* plan = nullptr;  // For a job that `needs_order`, and so calls the team itself.
};

/// What decides a job's partials, besides its graphs. Ranks compare it, and checkpoints keep it, so
/// the fields of a `Savable` job stay as they are for good.
struct Signature {
  const char* name;
  std::uint64_t setting = 0;
  std::size_t partial_bytes = 0;  // As a rule; 0 where they grow with the elements.
  const Array* table = nullptr;   // That the kernel reads, and the map does not.
  std::uint64_t step = 0;         // If not 0, so many elements are finished before the next start.
};

class Job : public Computation {
 public:
  using Computation::Computation;

  /// Builds the program unless the device has it.
  [[nodiscard]] virtual Owned<Runner> prepare(const Device& device) const = 0;

  /// For one of the host's threads, which interprets the graphs. Several may run side by side.
  [[nodiscard]] virtual Owned<Runner> prepare_on_host(const HostContext& host) const = 0;

  /// Is given the joined partials of those threads, piece by piece. It may store them instead.
  virtual void settle(const Device& /*device*/, Partial& /*partial*/) const {}

  [[nodiscard]] virtual Signature signature() const = 0;
  [[nodiscard]] std::string kind() const override { return signature().name; }

  [[nodiscard]] bool joins_in_any_order() const {
    return joinable != nullptr && joinable->in_any_order;
  }

  // What else the job can do. Each is set by the constructor of a kind of job that has it.
  const Joinable* joinable = nullptr;  // Without it, the first partial that has bytes is the total.
  const Savable* savable = nullptr;

  bool writes_buffers = false;
  bool in_place = false;     // It writes over its source, so no piece can be computed twice.
  bool needs_order = false;  // Of its pieces. It then runs on one device.
};

/// Throws the fault of one of these elements. The host has found it if `on_host`.
/// Defined in fault_report.hpp.
[[noreturn]] CLFOLD_FUNCTION void throw_fault(const Computation& job, const Device& device,
                                              bool on_host, Part elements,
                                              std::uint64_t likely_result);

}  // namespace clfold::detail

CLFOLD_BEGIN_WARM

// Here for its virtual call; see core/compiled.hpp.
inline void Joinable::join_aside(Partial& left, const Partial& right,
                                 std::uint64_t right_count) const {
  join(left, right, right_count);
}

CLFOLD_END
