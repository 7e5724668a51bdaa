// The job that reduces each row of a matrix.
#pragma once

#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "clfold/engine/fold_job.hpp"
#include "clfold/engine/rows_text.hpp"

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
    return rows_text(*this, this->merge, device);
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return std::make_unique<RowsRunner>(*this, device, choose_layout(*this, device));
  }

  void combine(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left += right;
  }

  [[nodiscard]] Method method() const override {
    return {.name = "rows", .merge = &this->merge, .setting = columns_};
  }

  [[nodiscard]] std::vector<typename Base::Result> results(const Partial& states) const {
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
  class RowsRunner final : public Runner {
   public:
    RowsRunner(const RowsFold& job, const Device& device, const Layout& layout)
        : job_(job),
          layout_(layout),
          row_bytes_(row_size * output_bytes(job.map)),
          binding_(job, device, layout, job.key("rows")),
          kernel_(binding_.kernel(0, "fold_lines")),
          planner_(job, device, layout, kernel_.group_limit()) {}

    [[nodiscard]] std::uint64_t capacity() const override {
      const std::uint64_t elements = smaller(binding_.capacity(), planner_.capacity());
      const std::uint64_t each = joins_lanes() ? job_.state_bytes_ : row_bytes_;
      return larger(smaller(elements / job_.columns_, (32U << 20U) / each), 1) * row_size;
    }

    Partial run(Part part) override {
      const DrainOnFailure drain(binding_.queue());
      const std::uint64_t columns = job_.columns_;
      const std::uint64_t lines = part.count / row_size;
      const bool aligned =
          binding_.bind(kernel_, {part.first / row_size * columns, lines * columns});
      const Cut cut = layout_.gpu != 0 ? cut_for_groups() : cut_for_items(lines);
      const std::uint64_t chunks = divide_up(columns, cut.span);
      const std::uint64_t units = lines * chunks;
      const bool finishes = chunks == 1 && joins_lanes();
      const std::size_t bytes = units * (finishes ? job_.state_bytes_ : row_bytes_);
      cl_mem out = binding_.scratch(0, bytes);
      kernel_.add(out)
          .add(columns)
          .add(cut.rows)
          .add(static_cast<cl_uint>(chunks))
          .add(cl_int{finishes})
          .add(units);
      if (layout_.gpu != 0) {
        const bool lines_aligned = aligned && columns % static_cast<unsigned>(layout_.width) == 0;
        kernel_.add(cut.team).add(cl_int{lines_aligned}).add_local(planner_.local_bytes());
        kernel_.launch(binding_.queue(), divide_up(units * cut.team, planner_.group_size()),
                       planner_.group_size());
      } else {
        const std::uint64_t each = divide_up(units, items());
        kernel_.add(static_cast<cl_uint>(each)).launch(binding_.queue(), divide_up(units, each), 1);
      }
      Partial states = binding_.fetch(out, bytes);
      return finishes ? states : join_chunks(states, chunks, cut.span);
    }

   private:
    struct Cut {
      cl_uint rows;        // For one work-item.
      cl_uint team;        // Work-items on one chunk.
      std::uint64_t span;  // Elements in a chunk.
    };

    [[nodiscard]] bool joins_lanes() const {
      return layout_.gpu == 0 || planner_.group_size() >= layout_.parts();
    }
    [[nodiscard]] std::uint64_t items() const {
      return 32 * std::uint64_t{binding_.device().info().compute_units};
    }
    [[nodiscard]] std::uint64_t line_rows() const {
      return std::bit_ceil(divide_up(job_.columns_, row_size));
    }

    [[nodiscard]] Cut cut_for_items(std::uint64_t lines) const {
      const std::uint64_t shared_out =
          larger(line_rows() / std::bit_ceil(divide_up(items(), lines)), 1024);
      const std::uint64_t rows = smaller(smaller(shared_out, line_rows()), layout_.most_rows());
      return {static_cast<cl_uint>(rows), 1, rows * row_size};
    }

    [[nodiscard]] Cut cut_for_groups() const {
      const std::uint64_t most_streams = larger(planner_.group_size() / layout_.parts(), 1);
      const std::uint64_t streams = smaller(larger(line_rows() / 8, 1), most_streams);
      const std::uint64_t rows = smaller(line_rows() / streams, 64);
      return {static_cast<cl_uint>(rows), static_cast<cl_uint>(streams * layout_.parts()),
              streams * rows * row_size};
    }

    Partial join_chunks(Partial& rows, std::uint64_t chunks, std::uint64_t span) const {
      Partial states;
      for (char* line = rows.data(); line != rows.data() + rows.size();
           line += chunks * row_bytes_) {
        combine_neighbours(chunks, [&](std::size_t left, std::size_t right) {
          job_.merge_rows(line + left * row_bytes_, line + right * row_bytes_,
                          smaller(job_.columns_ - right * span, row_size));
        });
        const State state = job_.join_lanes(line, job_.columns_);
        for_each_leaf(
            [&](const auto& field) {
              const std::uint64_t bits = to_bits(Access::number(field));
              states.append(reinterpret_cast<const char*>(&bits), sizeof bits);
            },
            state);
      }
      return states;
    }

    const RowsFold& job_;
    Layout layout_;
    std::size_t row_bytes_;
    Binding binding_;
    Launcher& kernel_;
    GridPlanner planner_;
  };

  std::uint64_t columns_;
  std::size_t state_bytes_;
};

}  // namespace clfold::detail
