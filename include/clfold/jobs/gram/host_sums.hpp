// A Gram job's arithmetic on the host, which is the plain reference for its kernels.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "clfold/core/double_double.hpp"
#include "clfold/jobs/gram/spec.hpp"

namespace clfold::detail {

/// The sums of a subtree.
class GramSums {
 public:
  explicit GramSums(const GramShape& shape)
      : size_(shape.sums()), parts_(shape.bytes() / sizeof(double)) {}

  GramSums(const GramShape& shape, const char* bytes) : GramSums(shape) {
    std::memcpy(parts_.data(), bytes, shape.bytes());
  }

  [[nodiscard]] DoubleDouble operator[](std::size_t i) const {
    return {parts_[i], has_lows() ? parts_[size_ + i] : 0};
  }

  void set(std::size_t i, const DoubleDouble& sum) {
    parts_[i] = sum.high;
    if (has_lows()) parts_[size_ + i] = sum.low;
  }

  void add(const GramSums& right) {
    for (std::size_t i = 0; i < size_; ++i)
      set(i, has_lows() ? (*this)[i] + right[i] : DoubleDouble{parts_[i] + right.parts_[i]});
  }

  [[nodiscard]] Partial partial() const {
    return in_form(GramForm::sums,
                   {reinterpret_cast<const char*>(parts_.data()), parts_.size() * sizeof(double)});
  }

 private:
  [[nodiscard]] bool has_lows() const { return parts_.size() != size_; }

  std::size_t size_;
  std::vector<double> parts_;
};

/// Takes the elements of one subtree in their order, and gives its partial.
class GramFolder {
 public:
  explicit GramFolder(const GramShape& shape) : shape_(shape), block_(shape.fields() * pitch) {}

  /// Adds `count` elements. `read(field, k)` gives a field of the `k`th.
  template <class Read>
  void add(std::size_t count, const Read& read) {
    for (std::size_t done = 0; done < count;) {
      const std::size_t some = std::min(count - done, GramShape::block - filled_);
      for (std::size_t field = 0; field < shape_.fields(); ++field) {
        double* to = &block_[field * pitch + filled_];
        for (std::size_t k = 0; k < some; ++k) to[k] = read(field, done + k);
      }
      done += some;
      filled_ += some;
      if (filled_ == GramShape::block) end_block();
    }
  }

  /// Adds elements that lie one after another, each with its fields in `T`.
  template <class T>
  void add_records(const Partial& records) {
    const std::size_t fields = shape_.fields();
    add(records.size() / (fields * sizeof(T)), [&](std::size_t field, std::size_t k) {
      return double{count_at<T>(records, k * fields + field)};
    });
  }

  /// Ends the subtree, which is not empty. Elements stay only if they fill no block.
  Partial finish(GramForm form) {
    if (form == GramForm::elements && blocks_ == 0) return take_elements();
    if (filled_ != 0) end_block();
    while (stack_.size() > 1) join_top();
    return stack_.front().partial();
  }

 private:
  using Lanes = std::array<double, GramShape::lanes>;

  /// Of the fields. They would otherwise compete for a few sets of the cache.
  static constexpr std::size_t pitch = GramShape::block + GramShape::lanes;

  Partial take_elements() {
    Partial records;
    for (std::size_t k = 0; k < filled_; ++k) {
      for (std::size_t field = 0; field < shape_.fields(); ++field)
        records.append(reinterpret_cast<const char*>(&block_[field * pitch + k]), sizeof(double));
    }
    filled_ = 0;
    return in_form(GramForm::elements, std::move(records));
  }

  void end_block() {
    for (std::size_t field = 0; field < shape_.fields(); ++field)
      std::fill_n(&block_[field * pitch + filled_], GramShape::block - filled_, 0.0);
    GramSums& sums = stack_.emplace_back(shape_);
    has_wide_vectors() ? sum_block_widely(sums) : sum_block(sums);
    filled_ = 0;
    for (std::uint64_t before = blocks_++; before % 2 != 0; before /= 2) join_top();
  }

  void join_top() {
    stack_[stack_.size() - 2].add(stack_.back());
    stack_.pop_back();
  }

  CLFOLD_WIDE void sum_block_widely(GramSums& sums) const { sum_block(sums); }

  void sum_block(GramSums& sums) const {
    const double* counts = &block_[shape_.columns * pitch];
    Lanes count{};
    for_each_element([&](std::size_t k, std::size_t lane) { count[lane] += counts[k]; });
    sums.set(shape_.count(), {folded(count)});
    for (std::size_t i = 0; i < shape_.columns; ++i) {
      const double* a = &block_[i * pitch];
      if (shape_.is_double) sums.set(shape_.peak(i), {peak_of(a)});
      for (std::size_t j = 0; j <= i; ++j) {
        const double* b = &block_[j * pitch];
        sums.set(GramShape::product(i, j),
                 shape_.is_double
                     ? dot_of_doubles(a, b, sums[shape_.peak(i)].high, sums[shape_.peak(j)].high)
                     : DoubleDouble{dot_of_floats(a, b)});
      }
    }
  }

  /// Zeros change no sum, so it stops after the last element's lanes.
  template <class Visit>
  void for_each_element(const Visit& visit) const {
    for (std::size_t first = 0; first < filled_; first += GramShape::lanes) {
      for (std::size_t lane = 0; lane < GramShape::lanes; ++lane) visit(first + lane, lane);
    }
  }

  static double folded(const Lanes& x) {
    const auto add = [](double a, double b) { return as_rounded(a + b); };
    return add(add(add(x[0], x[4]), add(x[2], x[6])), add(add(x[1], x[5]), add(x[3], x[7])));
  }

  [[nodiscard]] double peak_of(const double* column) const {
    Lanes peaks{};
    for_each_element([&](std::size_t k, std::size_t lane) {
      const double size = std::fabs(column[k]);
      peaks[lane] = size > peaks[lane] ? size : peaks[lane];
    });
    return *std::max_element(peaks.begin(), peaks.end());
  }

  [[nodiscard]] double dot_of_floats(const double* a, const double* b) const {
    Lanes sums{};
    for_each_element([&](std::size_t k, std::size_t lane) {
      sums[lane] = as_rounded(sums[lane] + a[k] * b[k]);
    });
    return folded(sums);
  }

  [[nodiscard]] DoubleDouble dot_of_doubles(const double* a, const double* b, double peak_of_a,
                                            double peak_of_b) const {
    const auto binade = [](double peak) {
      return from_bits<double>(to_bits(peak) & to_bits(std::numeric_limits<double>::infinity()));
    };
    const double bias =
        rounded_product(rounded_product(binade(peak_of_a), binade(peak_of_b)), GramShape::bias);
    Lanes highs{};
    Lanes lows{};
    highs.fill(bias);
    for_each_element([&](std::size_t k, std::size_t lane) {
      const double high = as_rounded(fused_multiply_add(a[k], b[k], highs[lane]));
      const double rest = fused_multiply_add(a[k], b[k], as_rounded(highs[lane] - high));
      lows[lane] = as_rounded(lows[lane] + as_rounded(rest));
      highs[lane] = high;
    });
    for (double& high : highs) high = as_rounded(high - bias);
    return DoubleDouble::sum_of(folded(highs), folded(lows));
  }

  GramShape shape_;
  std::vector<double> block_;  // Field by field.
  std::size_t filled_ = 0;
  std::uint64_t blocks_ = 0;
  std::vector<GramSums> stack_;  // Of the subtrees that wait for a neighbour, the largest first.
};

}  // namespace clfold::detail
