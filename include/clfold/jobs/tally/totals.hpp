// Joins a tally's partial results on the host, and turns them into sums or means.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/core/host.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/job.hpp"

namespace clfold::detail {

/// Of one batch.
inline std::size_t keys_of(const TallyJob& job) { return job.shape.size() / job.batches.at_once; }

/// The moments of all steps so far, from an estimate's partial: the cells of its last step, and
/// after them the moments of the steps before.
inline std::vector<BatchMoments> moments_of(const TallyJob& job, Partial& bytes) {
  const Cells cells(job.shape, bytes);
  cells.sort_spills();
  std::vector<BatchMoments> all(keys_of(job));
  std::memcpy(static_cast<void*>(all.data()), bytes.data() + cells.size(),
              bytes.size() - cells.size());
  const Batches& batches = job.batches;
  for (std::uint64_t batch = 0; batch < batches.at_once; ++batch) {
    const std::uint64_t first = cells.window().step * batches.step() + batch * batches.size;
    if (first >= job.count) break;
    const auto size = static_cast<double>(std::min(batches.size, job.count - first));
    std::size_t next = 0;
    for (std::size_t tally = 0; tally < job.shape.ranges.size(); ++tally) {
      const TallyShape::Range& range = job.shape.ranges[tally];
      const std::uint64_t own = (range.end - range.first) / batches.at_once;
      for (std::uint64_t key = 0; key < own; ++key) {
        all[next++].add(
            cells.total(tally, static_cast<std::uint32_t>(range.first + batch * own + key)), size,
            static_cast<double>(first));
      }
    }
  }
  return all;
}

CLFOLD_FUNCTION void TallyJob::join(Partial& left, const Partial& right,
                                    std::uint64_t /*right_count*/) const {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): this view is only read.
  const Cells theirs(shape, const_cast<Partial&>(right));
  Cells ours(shape, left);
  if (ours.window().step == theirs.window().step) {
    ours.add(theirs);
    if (left.size() == ours.size()) left.append(right, theirs.size());
    return;
  }
  // A step begins only when the one before is complete.
  Partial later = right;
  if (ours.window().step > theirs.window().step) later.swap(left);
  const std::vector<BatchMoments> moments = moments_of(*this, left);
  left = std::move(later);
  left.append(reinterpret_cast<const char*>(moments.data()), moments.size() * sizeof(BatchMoments));
}

CLFOLD_FUNCTION bool TallyJob::is_sound(const Partial& partial) const {
  const std::size_t size = Cells::sound_size(shape, partial);
  if (size == 0) return false;
  std::uint64_t step = 0;
  std::memcpy(&step, partial.data(), sizeof step);
  if (step == 0 || batches.size == 0) return step == 0 && size == partial.size();
  return step <= count / batches.step() &&
         partial.size() - size == keys_of(*this) * sizeof(BatchMoments);
}

inline bool same_sum(const KeyTotal& a, const KeyTotal& b) {
  if (a.infinities != 0 || b.infinities != 0) return a.infinities == b.infinities;
  if (a.sum.bits == 0 || b.sum.bits == 0) return a.sum.bits == b.sum.bits;
  return a.sum.negative == b.sum.negative && a.sum.bits == b.sum.bits &&
         a.sum.exponent == b.sum.exponent && a.wrapped == b.wrapped;
}

/// Key by key, since the window and the spills are each device's own choice.
CLFOLD_FUNCTION bool TallyJob::have_same_sums(Partial saved, Partial fresh,
                                              bool with_counts) const {
  if (!TallyJob::is_sound(saved)) return false;
  const Cells theirs(shape, saved);
  const Cells ours(shape, fresh);
  if (theirs.window().step != ours.window().step ||
      std::string_view(saved).substr(theirs.size()) != std::string_view(fresh).substr(ours.size()))
    return false;
  theirs.sort_spills();
  ours.sort_spills();
  for (std::uint32_t key = 0; key < shape.size(); ++key) {
    const std::size_t tally = shape.tally_of(key);
    const KeyTotal a = theirs.total(tally, key);
    const KeyTotal b = ours.total(tally, key);
    if (!same_sum(a, b) || (with_counts && a.count != b.count)) return false;
  }
  return true;
}

/// Whether a whole number is one of the type's.
inline bool fits(const Leading& number, Type type) {
  const int room = 8 * static_cast<int>(size_of(type)) - (is_signed_integer(type) ? 1 : 0);
  const int length = number.exponent + 64;
  if (number.bits == 0 || length <= room) return true;
  return number.negative && length == room + 1 && number.bits << 1U == 0;
}

/// Rounds at once the sums of one tally that lie in two planes, as nearly all do. Digits are exact
/// in double, so adding them rounds once.
class QuickSums {
 public:
  QuickSums(const TallyJob& job, const Cells& cells, std::size_t tally)
      : is_float_(job.type == Type::f32),
        planes_(cells.window().planes),
        main_(cells.window().main),
        pitch_(job.shape.pitch()),
        words_(cells.plane(0)),
        extras_(cells.plane(-1)) {
    const int unit = cells.window().units[tally] - job.halvings;
    const int limit = (is_float_ ? 126 : 1022) - digit_bits;  // Clear of denormals and overflow.
    if (is_real(job.type) && cells.window().spills == 0 && std::abs(unit) < limit)
      unit_ = std::ldexp(1.0, unit);
  }

  /// Returns false, and writes nothing, for a key that needs `Cells::total`.
  bool write(std::uint32_t key, void* sum, std::uint64_t* count) const {
    const std::uint64_t high = word(main_, key);
    const std::uint64_t low = word(main_ - 1, key);
    // The lower plane counts the adds of -0, and a float would be rounded twice with a digit there.
    std::uint64_t others = extras_[key] | (is_float_ ? low : low << digit_bits);
    for (int plane = 0; plane < planes_; ++plane)
      others |= plane == main_ || plane == main_ - 1 ? 0 : word(plane, key);
    if (others != 0 || unit_ == 0) return false;
    const double total =
        (static_cast<double>(digit_of(high)) + static_cast<double>(digit_of(low)) * 0x1p-48) *
        unit_;
    if (is_float_) {
      *static_cast<float*>(sum) = static_cast<float>(total);
    } else {
      *static_cast<double*>(sum) = total;
    }
    if (count != nullptr) *count = high << digit_bits >> digit_bits;
    return true;
  }

 private:
  [[nodiscard]] std::uint64_t word(int plane, std::uint32_t key) const {
    return words_[static_cast<std::size_t>(plane) * pitch_ + key];
  }

  bool is_float_;
  int planes_;
  int main_;
  std::size_t pitch_;
  const std::uint64_t* words_;
  const std::uint64_t* extras_;
  double unit_ = 0;  // Of the main plane, or 0 if no key is quick.
  DefaultArithmetic arithmetic_;
};

CLFOLD_FUNCTION void TallyJob::finish_sums(Partial total) const {
  if (total.empty()) return;
  const Cells cells(shape, total);
  cells.sort_spills();
  const std::size_t size = size_of(type);
  for (std::size_t tally = 0; tally < shape.ranges.size(); ++tally) {
    const TallyShape::Range& range = shape.ranges[tally];
    const TallyOutput::Arrays to = output->arrays(tally);
    const QuickSums quick(*this, cells, tally);
    std::uint64_t wrapped = 0;
    for (std::uint32_t key = 0; key < range.end - range.first; ++key) {
      char* sum = static_cast<char*>(to.sums) + key * size;
      if (quick.write(range.first + key, sum, to.counts != nullptr ? to.counts + key : nullptr))
        continue;
      KeyTotal own = cells.total(tally, range.first + key);
      own.sum.exponent -= halvings;
      const std::uint64_t bits = type == Type::f32   ? to_bits(own.nearest<float>())
                                 : type == Type::f64 ? to_bits(own.nearest<double>())
                                                     : own.wrapped;
      wrapped += is_real(type) || fits(own.sum, type) ? 0U : 1U;
      std::memcpy(sum, &bits, size);
      if (to.counts != nullptr) to.counts[key] = own.count;
    }
    output->note_wrapped(tally, wrapped);
  }
}

CLFOLD_FUNCTION std::vector<KeyMean> TallyJob::finish_means(Partial total) const {
  const std::vector<BatchMoments> moments = moments_of(*this, total);
  Partial().swap(total);
  std::vector<KeyMean> means;
  means.reserve(moments.size());
  for (const BatchMoments& key : moments)
    means.push_back(key.result(divide_up(count, batches.size), count, halvings));
  return means;
}

}  // namespace clfold::detail
