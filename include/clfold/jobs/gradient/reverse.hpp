// The job that computes a value as the plain call does, and tallies its derivatives beside it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/core/checksum.hpp"
#include "clfold/jobs/fold/fold.hpp"
#include "clfold/jobs/gradient/map.hpp"
#include "clfold/jobs/sweep/map.hpp"
#include "clfold/jobs/tally/batch_moments.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/op/estimate.hpp"

namespace clfold::detail {

/// Deals samples to batches, whose spread gives the errors. The first block of samples goes round
/// them one by one, and then each doubling is cut into equal runs. So a run may stop anywhere.
struct Dealing {
  unsigned bits = 0;  // Of a batch's number.

  static Dealing for_estimates(std::size_t parameters) {
    if (parameters > 1U << 18U)
      fail<InvalidArgument>({"a Monte Carlo gradient can have 2^18 parameters, not ", parameters});
    return {parameters <= 1U << 14U ? 6U : parameters <= 1U << 15U ? 5U : 4U};
  }

  [[nodiscard]] std::uint64_t count() const { return std::uint64_t{1} << bits; }

  template <class At>
  [[nodiscard]] Value<std::uint32_t> batch_at(const At& position) const {
    if (bits == 0) return constant(0);
    auto filled = position.block >> constant(bits + 1);
    for (unsigned step = 1; step < 64; step *= 2) filled |= filled >> constant(step);
    const auto run = position.index() >> operate<Code::popcount, std::uint64_t>(filled);
    return convert<std::uint32_t>(run & constant(count() - 1));
  }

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
  template <class S, class Parametric>
  ReverseJob(const Job& plain, const S& source, Parametric& mapping, Dealing dealing = {})
      : TallyJob(plain.type, plain.count, plain.launch),
        plain_(plain),
        parameters_(mapping.size()),
        dealing_(dealing) {
    in_any_order = false;
    merge = Graph(plain.merge);
    if constexpr (requires { source.all(); }) rounds_ = source.all().replicates();
    if (rounds_ * parameters_ > 1U << 23U) {
      fail<InvalidArgument>({"the parameters of a gradient times its replicates can be 2^23, not ",
                             rounds_ * parameters_});
    }
    shape.add(std::max<std::size_t>(parameters_, 1) * (rounds_ > 1 ? rounds_ : dealing.count()));
    record_job<T>(map, [&](const Position& position) { trace(source, mapping, position); });
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    auto both = std::make_unique<Both>();
    both->tally = TallyJob::prepare(device);
    both->plain = plain_.prepare(device);
    both->rounds = rounds_;
    return both;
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

  /// `value(partial)` for the plain job, and then the sum for each parameter.
  template <class Finish>
  [[nodiscard]] std::vector<T> sums(const Partial& partial, const Finish& value) const {
    std::vector<T> all(parameters_ + 1);
    if (partial.empty()) return all;
    auto [own, bytes] = split(partial);
    all[0] = value(own);
    const Cells cells(shape, bytes);
    cells.sort_spills();
    for (std::uint32_t key = 0; key < parameters_; ++key)
      all[key + 1] = cells.total(0, key).template nearest<T>();
    return all;
  }

  /// The same with the mean for each parameter, over the first `samples`.
  template <class Finish>
  [[nodiscard]] auto means(const Partial& partial, std::uint64_t samples,
                           const Finish& value) const {
    auto [own, bytes] = split(partial);
    std::vector all{value(own)};
    const Cells cells(shape, bytes);
    cells.sort_spills();
    std::vector<BatchMoments> moments(parameters_);
    const std::uint64_t used = std::min(dealing_.count(), samples);
    std::uint32_t key = 0;
    for (std::uint64_t batch = 0, earlier = 0; batch < used; ++batch) {
      const std::uint64_t size = dealing_.size_of(batch, samples);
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
  template <class Finish>
  [[nodiscard]] auto means_by_replicate(const Partial& partial, std::uint64_t points,
                                        const Finish& value) const {
    auto [own, bytes] = split(partial);
    auto all =
        split_evenly(own, rounds_, [&](const Partial& row) { return std::vector{value(row)}; });
    const Cells cells(shape, bytes);
    cells.sort_spills();
    std::uint32_t key = 0;
    for (auto& replicate : all) {
      for (std::size_t i = 0; i < parameters_; ++i) {
        BatchMoments one;
        one.add(cells.total(0, key++), static_cast<double>(points), 0);
        replicate.push_back({static_cast<T>(one.result(1, points).mean), 0, points});
      }
    }
    return all;
  }

 private:
  static constexpr std::size_t header = sizeof(std::uint64_t);

  template <class S, class Parametric>
  void trace(const S& source, Parametric& mapping, const Position& position) const {
    const Value<std::uint32_t> repeated = repeated_lanes();
    const auto add = [&](const Value<std::uint32_t>& batch, const Value<std::uint32_t>& idle,
                         const Position& at, NodeId replicate) {
      const NodeId first_key = node_of((batch * static_cast<std::uint32_t>(parameters_)) | idle);
      detail::output(value_at<std::uint32_t>(mapping.vary(
          [&](NodeId opening) { return mapping.element(source, at, opening, replicate); },
          [&](auto& differentiation, NodeId result) {
            return differentiation.adjoints(result, first_key);
          })));
    };
    if constexpr (requires { source.all(); }) {
      const Index row = (position.block + position.row) >> constant(5);
      const Index replicate = row % rounds_;
      Position point = Position::in_lanes(row / rounds_ << constant(5));
      point.lane = position.lane;
      const Mask is_past = point.index() >= count;
      add(convert<std::uint32_t>(replicate), select(is_past, constant(~0U), repeated), point,
          node_of(replicate));
    } else {
      add(dealing_.batch_at(position), repeated, position, no_node);
    }
  }

  struct Both final : Runner {
    [[nodiscard]] std::uint64_t capacity() const override {
      return std::min(plain->capacity(), tally->capacity() / rounds);
    }
    [[nodiscard]] double fixed_seconds() const override { return tally->fixed_seconds(); }
    Partial run(Part part) override {
      const Partial value = plain->run(part);
      if (rounds > 1)
        part = {part.first * rounds, divide_up(part.count, row_size) * row_size * rounds};
      return joined(value, tally->run(part));
    }

    std::unique_ptr<Runner> plain;
    std::unique_ptr<Runner> tally;
    std::uint64_t rounds = 1;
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

  static std::pair<Partial, Partial> split(const Partial& bytes) {
    return {bytes.substr(header, length_in(bytes)), bytes.substr(header + length_in(bytes))};
  }

  const Job& plain_;
  std::size_t parameters_;
  Dealing dealing_;
  std::uint64_t rounds_ = 1;  // The tally takes each row of points once for each replicate.
};

/// For a value that is folded by `Op`, with results like those of `ForwardFold`.
template <class T, class Op>
class ReverseFold final : public ReverseJob<T> {
  static constexpr bool is_sum = std::is_same_v<ResultOf<Op, T>, T>;

 public:
  template <class S, class Parametric>
  ReverseFold(Op op, const Launch& settings, const S& source, Parametric& mapping)
      : ReverseFold(fold_of(op, settings, source, mapping.plain()), source, mapping) {}

  [[nodiscard]] auto result(const Partial& partial, std::uint64_t elements) const {
    const auto value = [&](const Partial& row) { return fold_->result(row, elements); };
    if constexpr (is_sum) {
      return this->sums(partial, value);
    } else {
      return this->means(partial, elements, value);
    }
  }

  [[nodiscard]] auto result_by_replicate(const Partial& partial, std::uint64_t points) const {
    return this->means_by_replicate(partial, points,
                                    [&](const Partial& row) { return fold_->result(row, points); });
  }

  [[nodiscard]] auto empty() const { return result({}, 0); }

 private:
  template <class S, class M>
  static auto fold_of(Op op, const Launch& settings, const S& source, M mapping) {
    return std::make_unique<const Fold<T, Op>>(op, settings, source, mapping);
  }

  template <class S, class Parametric>
  ReverseFold(std::unique_ptr<const Fold<T, Op>> fold, const S& source, Parametric& mapping)
      : ReverseJob<T>(*fold, source, mapping,
                      is_sum ? Dealing{} : Dealing::for_estimates(mapping.size())),
        fold_(std::move(fold)) {}

  std::unique_ptr<const Fold<T, Op>> fold_;
};

}  // namespace clfold::detail
