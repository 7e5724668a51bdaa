// One pass of a call, in a form that any device can take any subtree of.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>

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

  /// The most elements that one `run` can take.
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

/// Of a job that the host can do without a device.
class HostRunnable {
 public:
  virtual ~HostRunnable() = default;

  [[nodiscard]] virtual Owned<Runner> prepare_on_host() const = 0;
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

  [[nodiscard]] virtual Signature signature() const = 0;

  [[nodiscard]] bool joins_in_any_order() const {
    return joinable != nullptr && joinable->in_any_order;
  }

  // What else the job can do. Each is set by the constructor of a kind of job that has it.
  const Joinable* joinable = nullptr;  // Without it, the first partial that has bytes is the total.
  const Savable* savable = nullptr;
  const HostRunnable* on_host = nullptr;

  std::uint64_t weight = 1;  // The elements of the source behind each that `count` counts.
  bool writes_buffers = false;
  bool needs_order = false;  // Of its pieces. It then runs on one device.
};

/// Throws the fault of one of these elements. It was found on the host if `device` is null.
/// Defined in fault_report.hpp.
[[noreturn]] CLFOLD_FUNCTION void throw_fault(const Computation& job, const Device* device,
                                              Part elements, std::uint64_t likely_result);

}  // namespace clfold::detail
