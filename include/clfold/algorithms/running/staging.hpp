// Keeps mapped values on a device, until there are enough of them for a pass.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/runtime/raw_buffer.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

class TransformJob;

/// Has a column for each output of a map. Copies share the block, until one of them writes.
struct Staged {
  [[nodiscard]] std::uint64_t size() const { return block ? count : 0; }

  /// So many values, from a byte of the block on.
  [[nodiscard]] CLFOLD_FUNCTION Array values(Type type, std::uint64_t first_byte,
                                             std::uint64_t length) const;

  std::shared_ptr<const RawBuffer> block{};
  std::uint64_t count = 0;
};

/// The device that has an accumulator's block.
class Staging {
 public:
  CLFOLD_FUNCTION Staging(const Reducer& reducer, Type type);

  [[nodiscard]] const Device& device() const { return alone_.device(); }

  /// How many elements of so many `bytes` should wait for a pass that clears and joins `cells`.
  [[nodiscard]] CLFOLD_FUNCTION std::uint64_t capacity_for(std::uint64_t cells,
                                                           std::uint64_t bytes) const;

  /// The job's values after those `before`, which stay as they are, in columns of that `capacity`.
  [[nodiscard]] CLFOLD_FUNCTION Staged append(Call& call, TransformJob& job, const Staged& before,
                                              std::uint64_t capacity) const;

  /// For a job that reads a block. Users are not told of it.
  Partial run(const Job& job) const { return Call(alone_, auto_width).run(job); }

 private:
  Reducer alone_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/running/staging_inl.hpp"
#endif
