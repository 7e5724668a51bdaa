// The job that computes values as the plain call does, and tallies their derivatives.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/core/checksum.hpp"
#include "clfold/jobs/fold/each.hpp"
#include "clfold/jobs/gradient/map.hpp"
#include "clfold/jobs/tally/batch_moments.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/op/estimate.hpp"

namespace clfold::detail {

/// Assigns samples to batches, whose spread gives the errors. The first block of samples goes round
/// them one by one, and then each doubling is cut into equal runs. So a run may stop anywhere.
struct Batching {
  unsigned bits = 0;  // Of a batch's number.

  static Batching for_estimates(std::size_t slopes) {
    if (slopes > 1U << 18U) {
      fail<InvalidArgument>(
          {"a Monte Carlo gradient can have 2^18 parameters, counted for each output, not ",
           slopes});
    }
    // 64 batches, or as few as 16 where that keeps the tally near 2^20 keys.
    return {slopes <= 1U << 14U ? 6U : slopes <= 1U << 15U ? 5U : 4U};
  }

  [[nodiscard]] std::uint64_t count() const { return std::uint64_t{1} << bits; }

  /// Of the first `samples`, how many are in this batch.
  [[nodiscard]] std::uint64_t size_of(std::uint64_t batch, std::uint64_t samples) const {
    std::uint64_t size = (std::min(samples, Position::block_size) + count() - 1 - batch) >> bits;
    for (std::uint64_t first = Position::block_size; first < samples; first *= 2) {
      const std::uint64_t run = first >> bits;
      size += std::min(samples - std::min(samples, first + batch * run), run);
    }
    return size;
  }
};

/// A partial is the length of the plain job's, that partial, and the tally's cells.
template <class T>
class ReverseJob : public TallyJob {
 public:
  /// `plain` must outlive it.
  ReverseJob(const Job& plain, ParametricSource<T>& source, Batching batching = {})
      : TallyJob(plain.type, plain.count, plain.launch),
        plain_(plain),
        values_(source.outputs),
        slopes_(values_ * source.parameters().size()),
        batching_(batching),
        replicates_(source.replicates) {
    in_any_order = false;
    companion = &plain;
    merge = Graph(plain.merge);
    if (replicates_ * slopes_ > 1U << 23U) {
      fail<InvalidArgument>(
          {"the parameters of a gradient times its outputs and replicates can be 2^23, not ",
           replicates_ * slopes_});
    }
    shape.add(std::max<std::size_t>(slopes_, 1) *
              (replicates_ > 1 ? replicates_ : batching.count()));
    record_job<T>(map, [&](const Position& position) { trace(source, position); });
  }

  [[nodiscard]] Owned<Runner> prepare(const Device& device) const override {
    return Owned<Runner>(new Both(plain_.prepare(device), TallyJob::prepare(device), replicates_));
  }
  [[nodiscard]] Owned<Runner> prepare_on_host(const HostContext& host) const override {
    return Owned<Runner>(
        new Both(plain_.prepare_on_host(host), TallyJob::prepare_on_host(host), replicates_));
  }

  void join(Partial& left, const Partial& right, std::uint64_t right_count) const override {
    auto [value, cells] = split(left);
    const auto [later_value, later_cells] = split(right);
    plain_.joinable->join(value, later_value, right_count);
    TallyJob::join(cells, later_cells, right_count);
    left = joined(value, cells);
  }

  [[nodiscard]] Signature signature() const override {
    Signature own = plain_.signature();
    own.setting = checksum(cat({own.name, " ", own.setting, " ", shape.size()}));
    own.name = "gradient";
    own.partial_bytes += TallyJob::signature().partial_bytes;
    return own;
  }

  [[nodiscard]] bool is_sound(const Partial& partial) const override {
    if (!can_split(partial)) return false;
    const auto [value, cells] = split(partial);
    return plain_.savable->is_sound(value) && TallyJob::is_sound(cells);
  }

  /// How many adds make up a derivative is no part of the result.
  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    if (!can_split(saved)) return false;
    const auto [saved_value, saved_cells] = split(saved);
    const auto [value, cells] = split(fresh);
    return plain_.savable->agrees(saved_value, value) && have_same_sums(saved_cells, cells, false);
  }

  [[nodiscard]] std::size_t values() const { return values_; }

  /// The results of one replicate: the values, and for each a derivative by each parameter.
  [[nodiscard]] std::size_t outputs() const { return values_ + slopes_; }

  /// The plain job's partial, and the bytes of the cells.
  static std::pair<Partial, Partial> split(const Partial& bytes) {
    return {bytes.substr(header, length_in(bytes)), bytes.substr(header + length_in(bytes))};
  }

  /// `all` the values, and then the sum of each derivative.
  [[nodiscard]] std::vector<T> with_sums(std::vector<T> all, Partial& bytes) const {
    const Cells cells(shape, bytes);
    cells.sort_spills();
    for (std::uint32_t key = 0; key < slopes_; ++key)
      all.push_back(cells.total(0, key).template nearest<T>());
    return all;
  }

  /// The same with the mean of each derivative, over the first `samples`.
  [[nodiscard]] std::vector<Estimate<T>> with_means(std::vector<Estimate<T>> all, Partial& bytes,
                                                    std::uint64_t samples) const {
    const Cells cells(shape, bytes);
    cells.sort_spills();
    std::vector<BatchMoments> moments(slopes_);
    const std::uint64_t used = std::min(batching_.count(), samples);
    std::uint32_t key = 0;
    for (std::uint64_t batch = 0, earlier = 0; batch < used; ++batch) {
      const std::uint64_t size = batching_.size_of(batch, samples);
      for (BatchMoments& one : moments)
        one.add(cells.total(0, key++), static_cast<double>(size), static_cast<double>(earlier));
      earlier += size;
    }
    for (const BatchMoments& one : moments) {
      const KeyMean found = one.result(used, samples);
      all.push_back({static_cast<T>(found.mean), static_cast<T>(found.error), samples,
                     StoppedBy::count, static_cast<std::uint32_t>(used - 1)});
    }
    return all;
  }

  /// The same for each replicate, without errors.
  [[nodiscard]] std::vector<Estimate<T>> with_means_by_replicate(
      const std::vector<Estimate<T>>& values, Partial& bytes, std::uint64_t points) const {
    std::vector<Estimate<T>> all;
    const Cells cells(shape, bytes);
    cells.sort_spills();
    std::uint32_t key = 0;
    for (std::size_t first = 0; first < values.size(); first += values_) {
      all.insert(all.end(), &values[first], &values[first] + values_);
      for (std::size_t i = 0; i < slopes_; ++i) {
        BatchMoments one;
        one.add(cells.total(0, key++), static_cast<double>(points), 0);
        all.push_back({static_cast<T>(one.result(1, points).mean), 0, points});
      }
    }
    return all;
  }

 private:
  static constexpr std::size_t header = sizeof(std::uint64_t);

  [[nodiscard]] Value<std::uint32_t> batch_at(const Position& position) const {
    if (batching_.bits == 0) return constant(0);
    auto filled = position.block >> constant(batching_.bits + 1);
    for (unsigned step = 1; step < 64; step *= 2) filled |= filled >> constant(step);
    const auto run = position.index() >> operate<Code::popcount, std::uint64_t>(filled);
    return convert<std::uint32_t>(run & constant(batching_.count() - 1));
  }

  void trace(ParametricSource<T>& source, const Position& position) const {
    const Value<std::uint32_t> repeated = repeated_lanes();
    const auto add = [&](const Value<std::uint32_t>& batch, const Value<std::uint32_t>& idle,
                         const Position& at, NodeId replicate) {
      const Value<std::uint32_t> first = batch * static_cast<std::uint32_t>(slopes_);
      std::vector<NodeId> first_keys{node_of(first | idle)};
      for (std::size_t i = 1; i < values_; ++i)
        first_keys.push_back(
            node_of((first + static_cast<std::uint32_t>(slopes_ / values_ * i)) | idle));
      detail::output(value_at<std::uint32_t>(source.parameters().vary(
          [&](NodeId opening) { return source.element(at, opening, replicate); },
          [&](Differentiation& differentiation, const std::vector<NodeId>& results) {
            return differentiation.adjoints(results, first_keys);
          })));
    };
    if (replicates_ == 1) return add(batch_at(position), repeated, position, no_node);
    const Index row = (position.block + position.row) >> constant(5);
    const Index replicate = row % replicates_;
    Position point = Position::in_lanes(row / replicates_ << constant(5));
    point.lane = position.lane;
    const Mask is_past = point.index() >= count;
    add(convert<std::uint32_t>(replicate), select(is_past, constant(~0U), repeated), point,
        node_of(replicate));
  }

  struct Both final : Runner {
    Both(Owned<Runner> of_plain, Owned<Runner> of_tally, std::uint64_t copies)
        : plain(std::move(of_plain)), tally(std::move(of_tally)), replicates(copies) {}

    [[nodiscard]] std::uint64_t capacity() const override {
      return std::min(plain->capacity(), tally->capacity() / replicates);
    }
    [[nodiscard]] double fixed_seconds() const override { return tally->fixed_seconds(); }
    Partial run(Part part) override {
      const Partial value = plain->run(part);
      if (replicates > 1)
        part = {part.first * replicates, divide_up(part.count, row_size) * row_size * replicates};
      return joined(value, tally->run(part));
    }

    Owned<Runner> plain;
    Owned<Runner> tally;
    std::uint64_t replicates;
  };

  static Partial joined(const Partial& value, const Partial& cells) {
    Partial bytes;
    bytes.reserve(header + value.size() + cells.size());
    const std::uint64_t length = value.size();
    bytes.append(reinterpret_cast<const char*>(&length), header).append(value).append(cells);
    return bytes;
  }

  static std::size_t length_in(const Partial& bytes) {
    std::uint64_t length = 0;
    std::memcpy(&length, bytes.data(), header);
    return length;
  }

  static bool can_split(const Partial& bytes) {
    return bytes.size() >= header && length_in(bytes) <= bytes.size() - header;
  }

  const Job& plain_;
  std::size_t values_;
  std::size_t slopes_;
  Batching batching_;
  std::uint64_t replicates_;  // The tally takes each row of points once for each.
};

/// For a value that is folded by `Op`. Its results are those of an `EachFold` of a `ForwardSource`.
template <class T, class Op>
class ReverseFold final : public ReverseJob<T> {
  using Plain = EachFold<T, Op>;
  static constexpr bool is_sum = std::is_same_v<ResultOf<Op, T>, T>;

 public:
  using Source = ParametricSource<T>;

  ReverseFold(const Launch& settings, Source& source)
      : ReverseFold(std::make_unique<const Plain>(settings, source), source) {}

  [[nodiscard]] std::vector<ResultOf<Op, T>> results_of(const Partial& partial,
                                                        std::uint64_t elements) const {
    auto [rows, cells] = this->split(partial);
    const auto values = fold_->results_of(std::move(rows), elements);
    if constexpr (is_sum) {
      return this->with_sums(values, cells);
    } else {
      return values.size() == this->values()
                 ? this->with_means(values, cells, elements)
                 : this->with_means_by_replicate(values, cells, elements);
    }
  }

 private:
  ReverseFold(std::unique_ptr<const Plain> fold, Source& source)
      : ReverseJob<T>(*fold, source,
                      is_sum
                          ? Batching{}
                          : Batching::for_estimates(source.outputs * source.parameters().size())),
        fold_(std::move(fold)) {}

  std::unique_ptr<const Plain> fold_;
};

}  // namespace clfold::detail
