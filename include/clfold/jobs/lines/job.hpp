// The jobs that reduce each line of a source by itself.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "clfold/jobs/fold/job.hpp"
#include "clfold/jobs/lines/output.hpp"
#include "clfold/jobs/lines/partition.hpp"

namespace clfold::detail {

/// A fold's graphs, and what divides its elements and takes its results.
struct LineWork {
  const FoldJob& job;
  const Partition& partition;
  LineOutput& output;
  Record record;
};

// These two are defined in lines/kernel.hpp and columns/kernel.hpp, which results.hpp includes.

/// Lines whose elements lie side by side. The job counts elements. A long line is cut into chunks,
/// and a piece of the job has the lines and chunks that start in it.
struct Along {
  static constexpr bool crosses = false;
  CLFOLD_FUNCTION static ProgramText text(const LineWork& work, const Device& device);
  CLFOLD_FUNCTION static std::unique_ptr<Runner> runner(const LineWork& work, const Device& device);
  CLFOLD_FUNCTION static void combine(const LineWork& work, Partial& left, const Partial& right,
                                      std::uint64_t right_count);
  /// Gives the output what is left in the job's last partial.
  CLFOLD_FUNCTION static void finish(const LineWork& work, const Partial& total);
};

/// The columns of a matrix. The job counts them where the matrix is flat, and otherwise its rows.
struct Across {
  static constexpr bool crosses = true;
  CLFOLD_FUNCTION static ProgramText text(const LineWork& work, const Device& device);
  CLFOLD_FUNCTION static std::unique_ptr<Runner> runner(const LineWork& work, const Device& device);
  CLFOLD_FUNCTION static void combine(const LineWork& work, Partial& left, const Partial& right,
                                      std::uint64_t right_count);
  CLFOLD_FUNCTION static void finish(const LineWork& work, const Partial& total);
};

inline bool is_flat(const Partition& columns) {
  return columns.longest < 4096 && columns.lines >= row_size;
}

/// A source whose tiles may start anywhere, and which tells an element's place in its line.
template <class S, bool Crosses>
class InLines : public SourceBase {
 public:
  InLines(S source, const Partition& partition)
      : source_(std::move(source)), partition_(partition) {}

  [[nodiscard]] std::uint64_t size() const { return source_.size(); }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    if (partition_.has_offsets()) add_array(partition_.offsets);
    return source_.template visit<T>(Position::in_lanes(position.index()), use);
  }

  [[nodiscard]] Index place_of(const Position& position) const {
    if constexpr (Crosses) return position.index() / partition_.lines;
    return position.index() -
           value_at<std::uint64_t>(Recorder::current().add(
               {.code = Code::input, .type = Type::u64, .data = line_start_input}, 0));
  }

 private:
  S source_;
  const Partition& partition_;
};

template <class Way, class T, class Op>
class LinesFold final : public Fold<T, Op> {
  using Base = Fold<T, Op>;

 public:
  template <class S, class M>
  LinesFold(Op op, int requested_width, const Launch& settings, const S& source, M& mapping,
            const Partition* partition)
      : Base(std::move(op), requested_width, settings, InLines<S, Way::crosses>(source, *partition),
             mapping),
        partition_(*partition) {
    this->suits_host = false;
    for (const Array& array : this->map.arrays) {
      if (array.seam == nullptr) continue;
      fail<InvalidArgument>(
          {"a spread array serves only reducers on its own cluster, and not rows(), segments() or "
           "columns()"});
    }
    if (!Way::crosses || this->count == 0) return;
    this->weight = is_flat(partition_) ? partition_.longest : partition_.lines;
    this->count /= this->weight;
  }

  /// Must precede all else.
  void send_to(LineOutput& output) {
    work_.emplace(LineWork{*this, partition_, output, {this->map, this->units}});
    this->writes_buffers = output.direct.has_value();
  }

  [[nodiscard]] const LineWork& work() const { return *work_; }  // NOLINT(*-optional-access)

  [[nodiscard]] ProgramText text(const Device& device) const override {
    return Way::text(work(), device);
  }
  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return Way::runner(work(), device);
  }
  void combine(Partial& left, const Partial& right, std::uint64_t right_count) const override {
    Way::combine(work(), left, right, right_count);
  }

  [[nodiscard]] Method method() const override {
    return {.name = Way::crosses ? "columns" : "rows",
            .merge = &this->merge,
            .setting = partition_.longest,
            .in_any_order = !Way::crosses || is_flat(partition_),
            .units = this->units,
            .table = partition_.has_offsets() ? &partition_.offsets : nullptr};
  }

  /// Of a line with `length` elements.
  [[nodiscard]] typename Base::Result result_of(const char* record, std::uint64_t length) const {
    if (length == 0) return this->empty();
    const std::size_t* offset = work().record.offsets.data();
    typename Base::State state;
    for_each_leaf(
        [&]<class F>(Value<F>& field) { field = load_state<Value<F>>(record + *offset++, 0); },
        state);
    return this->result(state, length);
  }

 private:
  const Partition& partition_;
  std::optional<LineWork> work_;
};

}  // namespace clfold::detail
