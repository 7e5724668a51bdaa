// Adds values to keys exactly, on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/jobs/tally/window_chooser.hpp"

namespace clfold::detail {

/// One add to a key, taken apart.
struct Addend {
  /// `bits` are those of a lane.
  Addend(Type type, std::uint64_t bits, std::uint32_t key, bool squares) {
    terms[0].key = terms[1].key = key;
    if (type == Type::f32) {
      split<float>(bits, squares);
    } else if (type == Type::f64) {
      split<double>(bits, squares);
    } else if (size_of(type) < 8) {
      terms[0].value =
          is_signed_integer(type) ? from_bits<std::int32_t>(bits) : from_bits<std::int64_t>(bits);
    } else {
      terms[0].value = from_bits<std::int64_t>(bits & digit_mask);
      terms[1].value = is_signed_integer(type) ? from_bits<std::int64_t>(bits) >> digit_bits
                                               : from_bits<std::int64_t>(bits >> digit_bits);
      terms[1].exponent = digit_bits;
    }
  }

  std::array<Term, 2> terms{};  // Its value is their sum.
  bool is_minus_zero = false;
  std::uint32_t infinities = 0;

 private:
  static constexpr std::uint64_t digit_mask = (std::uint64_t{1} << digit_bits) - 1;

  template <Real T>
  void split(std::uint64_t bits, bool squares) {
    using Limits = std::numeric_limits<T>;
    constexpr unsigned fraction_bits = Limits::digits - 1;
    constexpr std::uint64_t leading = std::uint64_t{1} << fraction_bits;
    constexpr int top = 2 * Limits::max_exponent - 1;
    const bool is_negative = bits >> (8 * sizeof(T) - 1) != 0 && !squares;
    const int field = static_cast<int>(bits >> fraction_bits) & top;
    const std::uint64_t size = (bits & (leading - 1)) | (field != 0 ? leading : 0);
    const int exponent = std::max(field, 1) + Limits::min_exponent - Limits::digits - 1;
    is_minus_zero = is_negative && size == 0;
    if (field == top) {
      infinities = size != leading ? saw_infinities
                   : is_negative   ? saw_minus_infinity
                                   : saw_plus_infinity;
    } else if (squares) {
      terms[0].value = from_bits<std::int64_t>(size * size & digit_mask);
      terms[0].exponent = 2 * exponent;
      terms[1].value = from_bits<std::int64_t>(upper_half(size << 8U, size << 8U));
      terms[1].exponent = 2 * exponent + digit_bits;
    } else {
      terms[0].value = from_bits<std::int64_t>(is_negative ? 0 - size : size);
      terms[0].exponent = exponent;
    }
  }
};

inline Addend addend_of(const TallyShape& shape, const TallyAdd& add) {
  return {shape.type, add.bits, add.key, shape.ranges[add.tally].squares};
}

/// Appends to `left` what does not fit the cells, which is at most two terms for each add.
inline void add_to_cells(const TallyShape& shape, std::span<const TallyAdd> adds, Partial& bytes,
                         std::vector<Term>& left) {
  const Cells cells(shape, bytes);
  for (const TallyAdd& add : adds) {
    const Addend addend = addend_of(shape, add);
    cells.count_in(add.key, 1, !addend.is_minus_zero, addend.infinities);
    for (const Term& term : addend.terms) cells.add_term(add.tally, term, left);
  }
}

/// Lists the adds that the interpreter comes to.
class HostAdds : public HostMap {
 public:
  HostAdds(const TallySpec& job, const HostContext& host) : HostMap(job, host), shape_(job.shape) {
    map_.on_tally = take_;
  }

  std::vector<TallyAdd> adds;

 protected:
  /// Follows the adds of some lanes.
  virtual void after_adds() {}

  Partial compute(Part part) override {
    for_each_block(part, [](Part /*elements*/) {});
    return {};
  }

  const TallyShape& shape_;

 private:
  struct Take {
    void operator()(const Step& step, std::size_t lanes) const { owner->take(step, lanes); }
    HostAdds* owner;
  };

  void take(const Step& step, std::size_t lanes) {
    const auto* keys = reinterpret_cast<const std::uint32_t*>(map_.slot(step.a));
    const auto* mask = reinterpret_cast<const std::uint32_t*>(map_.slot(step.c));
    const auto* narrow = reinterpret_cast<const std::uint32_t*>(map_.slot(step.b));
    const auto* wide = reinterpret_cast<const std::uint64_t*>(map_.slot(step.b));
    const bool is_wide = size_of(step.type) == 8;
    const std::uint32_t end = shape_.size();
    for (std::size_t k = 0; k < lanes; ++k) {
      if (mask[k] == 0 || keys[k] >= end) continue;
      adds.push_back(
          {is_wide ? wide[k] : narrow[k], keys[k], static_cast<std::uint32_t>(step.data / 2)});
    }
    after_adds();
  }

  Take take_{this};
};

/// The first adds of a piece choose the window of its cells.
class HostTally final : public HostAdds {
 public:
  HostTally(const TallySpec& job, const HostContext& host)
      : HostAdds(job, host), step_(job.batches.step()) {}

 private:
  static constexpr std::size_t adds_at_once = 1024;

  Partial compute(Part part) override {
    part_ = part;
    cells_.clear();
    adds.clear();
    left_.clear();
    HostAdds::compute(part);
    flush();
    Cells(shape_, cells_).spill(left_);
    return std::move(cells_);
  }

  void after_adds() override {
    if (adds.size() >= adds_at_once) flush();
  }

  void open() {
    std::vector<Term> terms;
    for (const TallyAdd& add : adds) {
      for (const Term& term : addend_of(shape_, add).terms) {
        if (term.value != 0) terms.push_back(term);
      }
    }
    WindowChooser chooser(shape_);
    chooser.note(terms, true);
    constexpr std::uint64_t ample_bytes = 16U << 20U;
    Window window = chooser.window(ample_bytes);
    window.step = step_ == 0 ? 0 : part_.first / step_;
    cells_ = Cells::zeros(shape_, window);
  }

  void flush() {
    if (cells_.empty()) open();
    add_to_cells(shape_, adds, cells_, left_);
    adds.clear();
    if (left_.size() < std::max(adds_at_once, shape_.pitch())) return;
    Cells(shape_, cells_).spill(left_);
    left_.clear();
  }

  std::uint64_t step_;
  Part part_;
  std::vector<Term> left_;  // That did not fit the window.
  Partial cells_;
};

CLFOLD_FUNCTION Owned<Runner> TallyJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostTally(*this, host));
}

}  // namespace clfold::detail
