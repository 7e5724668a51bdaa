// The job that reduces each row of a matrix.
#pragma once

#include <memory>
#include <vector>

#include "clfold/jobs/fold/job.hpp"

namespace clfold::detail {

/// A source seen as lines of `columns` elements. For the job, each line counts as one row of 32
/// elements, so that devices and launches can divide the lines anywhere.
template <class S>
class Lines : public SourceBase {
 public:
  Lines(S source, std::uint64_t columns) : source_(std::move(source)), columns_(columns) {
    if (columns == 0 || source_.size() % columns != 0 || source_.size() / columns > 1U << 31U) {
      fail<InvalidArgument>({"cannot divide ", source_.size(),
                             " elements into at most 2^31 rows of ", columns, " columns"});
    }
  }

  [[nodiscard]] std::uint64_t size() const { return source_.size() / columns_ * row_size; }

  template <class T, class Use>
  auto visit(const Position& column, const Use& use) const {
    const Index line_start = constant(0) - input<std::uint64_t>(false);  // The kernel's `begin`.
    const Index index = line_start + column.index();
    const auto low = convert<std::uint32_t>(index);
    return source_.template visit<T>(
        {index & constant(~(Position::block_size - 1)), low & constant(224), low & constant(31)},
        use);
  }

 private:
  S source_;
  std::uint64_t columns_;
};

CLFOLD_FUNCTION ProgramText rows_text(const FoldJob& job, const Device& device);
CLFOLD_FUNCTION std::unique_ptr<Runner> rows_runner(const FoldJob& job, const Device& device);

/// A partial is the finished states of its lines, one after another, each field in 8 bytes.
template <class T, class Op>
class RowsFold final : public Fold<T, Op> {
  using Base = Fold<T, Op>;
  using State = typename Base::State;

 public:
  template <class S, class M>
  RowsFold(Op op, int requested_width, const Launch& settings, const S& source, M& mapping,
           std::uint64_t columns)
      : Base(std::move(op), requested_width, settings, Lines(source, columns), mapping),
        columns_(columns),
        state_bytes_(8 * this->map.outputs.size()) {
    this->map.cost *= static_cast<double>(columns) / row_size;
  }

  [[nodiscard]] ProgramText text(const Device& device) const override {
    return rows_text(*this, device);
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return rows_runner(*this, device);
  }

  void combine(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left += right;
  }

  [[nodiscard]] Method method() const override {
    return {.name = "rows", .merge = &this->merge, .setting = columns_, .units = this->units};
  }

  [[nodiscard]] std::vector<typename Base::Result> line_results(const Partial& states) const {
    const Recorder suspended(nullptr);
    std::vector<typename Base::Result> all;
    all.reserve(states.size() / state_bytes_);
    for (const char* at = states.data(); at != states.data() + states.size();) {
      State state;
      for_each_leaf(
          [&]<class F>(Value<F>& field) {
            field = load_state<Value<F>>(at, 0);
            at += 8;
          },
          state);
      all.push_back(this->result(state, columns_));
    }
    return all;
  }

 private:
  std::uint64_t columns_;
  std::size_t state_bytes_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/rows/kernel.hpp"
#endif
