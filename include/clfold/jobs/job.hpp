// One call's work, in a form that any device can take any subtree of.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "clfold/codegen/program_text.hpp"
#include "clfold/core/order.hpp"
#include "clfold/ir/graph.hpp"
#include "clfold/jobs/launch.hpp"
#include "clfold/runtime/device.hpp"

namespace clfold::detail {

/// The bytes of a subtree's result, the same whichever device made them.
using Partial = std::string;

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

/// What decides a job's partials, besides its map. Checkpoints keep it, so names stay for good.
struct Method {
  const char* name = "";
  const Graph* merge = nullptr;
  std::uint64_t setting = 0;
  std::size_t partial_bytes = 0;  // Usually. A job for which it is 0 takes no checkpoint.
  bool in_any_order = false;      // Partials may be joined as they come.
  std::size_t units = 1;          // The merge treats this many parts of a state alike and apart.
  const Array* table = nullptr;   // That the kernel reads, and the map does not.
  std::uint64_t step = 0;         // If not 0, so many elements are finished before the next start.
};

/// Once traced, a job does not change, and threads may share it.
class Job {
 public:
  Job(Type accumulator, int requested_width, std::uint64_t elements, const Launch& settings)
      : type(accumulator),
        width(requested_width == auto_width ? settings.width : requested_width),
        count(elements),
        launch(settings) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// The program for this device. Nothing is built or launched.
  [[nodiscard]] virtual ProgramText text(const Device& device) const = 0;

  /// Builds the program unless the device has it.
  [[nodiscard]] virtual std::unique_ptr<Runner> prepare(const Device& device) const = 0;

  /// Only for a job that `suits_host`.
  [[nodiscard]] virtual std::unique_ptr<Runner> prepare_on_host() const { return nullptr; }

  /// Joins to `left` the subtree that follows it, which has `right_count` elements.
  virtual void combine(Partial& left, const Partial& right, std::uint64_t right_count) const = 0;

  [[nodiscard]] virtual Method method() const { return {}; }

  /// Whether bytes from a file can be used as a partial.
  [[nodiscard]] virtual bool is_sound(const Partial& partial) const {
    return partial.size() == method().partial_bytes;
  }

  /// Whether any bytes from an older file stand for the result that is now `fresh`. What differs
  /// between devices or releases for one and the same job has no say.
  [[nodiscard]] virtual bool agrees(const Partial& saved, const Partial& fresh) const {
    return saved == fresh;
  }

  /// A partial is this many partials of one result, side by side.
  [[nodiscard]] std::size_t results() const {
    return static_cast<std::size_t>(std::max<std::uint64_t>(map.sweep.results, 1));
  }

  Graph map;  // From a `Position` to what is kept of that element.
  Type type;
  int width;
  std::uint64_t count;
  std::uint64_t weight = 1;  // The elements of the source behind each that `count` counts.
  Launch launch;
  bool suits_host = false;
  bool writes_buffers = false;
  bool needs_order = false;  // Of its pieces. It then runs on one device.
};

/// For a job of which one of these elements is at fault. It is on the host if `device` is null.
/// Defined in fault_report.hpp.
[[noreturn]] CLFOLD_FUNCTION void throw_fault(const Job& job, const Device* device, Part elements,
                                              std::uint64_t likely_result);

}  // namespace clfold::detail
