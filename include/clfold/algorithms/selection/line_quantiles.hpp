// Defines the quantiles of each row, segment or column.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/quantiles.hpp"
#include "clfold/algorithms/selection/arithmetic.hpp"
#include "clfold/algorithms/selection/lines.hpp"
#include "clfold/algorithms/selection/selection.hpp"
#include "clfold/jobs/order/places/job.hpp"
#include "clfold/jobs/order/transpose/job.hpp"
#include "clfold/runtime/workspace.hpp"

namespace clfold::detail {

/// `between`, under the default rounding. Where the distance of the two is exact, as it mostly is
/// for neighbours, one fused operation rounds just as that does.
template <class T>
double between_neighbours(T a, T b, double t) {
  const auto low = static_cast<double>(a);
  const auto high = static_cast<double>(b);
  const double reach = (sizeof(T) == 4 ? 0x1p27 : 1) * std::min(std::fabs(low), std::fabs(high));
  const bool is_exact = Real<T> ? high - low <= reach && std::isfinite(reach) : sizeof(T) == 4;
  return is_exact && a != b ? fused_multiply_add(t, high - low, low) : between(a, b, t);
}

template <class Rank>
class LineQuantiles {
 public:
  LineQuantiles(Call& call, MappedSource& source, const std::vector<double>& levels,
                const TakeQuantiles& take)
      : call_(call),
        source_(source),
        ranked_(checked_for_quantiles<Rank>(call, source, levels)),
        levels_(levels),
        take_(take) {}

  void of_lines(const Partition& lines) { find(source_, lines, 0); }

  /// The columns are stored as rows, some at a time.
  void of_columns(const Partition& rows) {
    constexpr std::uint64_t most_bytes = 1U << 30U;
    const Device& device = call_.device();
    const std::uint64_t height = rows.lines;
    const std::uint64_t fitting = device.info().max_buffer_size / sizeof(Rank);
    if (height > fitting) {
      fail<InvalidArgument>({"a column can have ", fitting, " elements on \"", device.name(),
                             "\", but has ", height});
    }
    const std::uint64_t most = std::max(std::min(fitting, most_bytes / sizeof(Rank)), height);
    const std::uint64_t each = divide_up(rows.longest, divide_up(rows.longest, most / height));
    call_.keep_to_first_device();
    Workspace space(device);
    const auto ranks = BufferAccess::typed<Rank>(space.buffer(each * height * sizeof(Rank)));
    Identity same;
    TracedSource<Rank, ArraySource<Rank>, Identity> stored(as_source(ranks), same);
    for (std::uint64_t first = 0; first < rows.longest; first += each) {
      const Part columns{first, std::min(each, rows.longest - first)};
      TransposeJob job(source_.type, call_.launch(), rows, columns, memory_of(ranks));
      record_ranks(job, ranked_);
      call_.run(job);
      find(stored, Partition::of_matrix(columns.count * height, height), first);
    }
  }

 private:
  static constexpr Rank top = ~Rank{0};

  /// A level, and which of a line's places lie around it.
  struct Around {
    std::size_t low;
    std::size_t high;
    double fraction;
  };

  /// `source` has the lines from number `first` on, or their ranks.
  void find(MappedSource& source, const Partition& lines, std::uint64_t first) {
    if (levels_.empty()) return;
    wanted_ = std::min<std::uint64_t>(2 * levels_.size(), lines.longest);
    const std::uint64_t longest = longest_short_line(lines.lines);
    for (std::uint64_t line = 0; line < lines.lines;) {
      std::uint64_t end = lines.longest <= longest ? lines.lines : line;
      while (end < lines.lines && lines.length(end) <= longest) ++end;
      const Part own{line, std::max<std::uint64_t>(end - line, 1)};
      finish(end != line ? of_short_lines(source, lines, own)
                         : of_long_line(source, {lines.start(line), lines.length(line)}),
             lines, own, first);
      line = own.end();
    }
  }

  /// Longer ones of so many `lines` are quicker with passes of their own.
  [[nodiscard]] std::uint64_t longest_short_line(std::uint64_t lines) const {
    // A GPU's group reads its line anew for each few hundred places.
    const std::uint64_t most =
        std::min(PlacesJob::longest_line, (std::uint64_t{1} << 32U) / wanted_);
    // Very few lines leave most of a device idle. But ranks must agree, whatever their devices.
    if (call_.has_ranks() || 8 * lines >= call_.device().info().compute_units) return most;
    constexpr std::uint64_t worth_passes = 1U << 17U;  // One unit takes as long as their launches.
    return std::min(most, lines * worth_passes);
  }

  /// The places around all levels, in order. The last is repeated until they are `wanted_`.
  void find_places(std::uint64_t length, std::vector<std::uint64_t>& places) const {
    places.clear();
    for (const double level : levels_) {
      const QuantilePlace around(length, level);
      places.push_back(around.low);
      places.push_back(around.high);
    }
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    const std::uint64_t last = places.back();
    places.resize(wanted_, last);
  }

  [[nodiscard]] Partial of_short_lines(MappedSource& source, const Partition& lines,
                                       Part own) const {
    const auto places = [this](std::uint64_t length, std::vector<std::uint64_t>& found) {
      find_places(length, found);
    };
    PlacesJob job(source.type, call_.launch(), lines, own, wanted_, places);
    record_ranks(job, RankedSource<Rank>(call_, source, 0, true));
    return call_.run(job);
  }

  /// Gives a record, as a `PlacesJob` does.
  [[nodiscard]] Partial of_long_line(MappedSource& source, Part line) const {
    std::vector<std::uint64_t> places;
    find_places(line.count, places);
    return with_line(source, line, [&](MappedSource& own) {
      const RankedSource<Rank> ranked(call_, own, 0, true);
      Selection<Rank> found(ranked, places);
      const auto has_nan = [&] {
        return is_real(source_.type) && found.groups().back().cell.high == top;
      };
      found.find(has_nan);
      std::vector<Rank> record(wanted_ + 1, has_nan() ? top : 0);
      for (std::size_t i = 0; i < wanted_ && !has_nan(); ++i)
        record[i] = static_cast<Rank>(found.cell_at(places[i]).low);
      return Partial(reinterpret_cast<const char*>(record.data()), record.size() * sizeof(Rank));
    });
  }

  void locate(std::uint64_t length, std::vector<std::uint64_t>& places,
              std::vector<Around>& all) const {
    find_places(length, places);
    all.clear();
    for (const double level : levels_) {
      const QuantilePlace around(length, level);
      const auto low = static_cast<std::size_t>(
          std::lower_bound(places.begin(), places.end(), around.low) - places.begin());
      all.push_back({low, low + (around.high - around.low), around.fraction});
    }
  }

  void finish(const Partial& records, const Partition& lines, Part own, std::uint64_t first) const {
    const double seconds = 4e-8 + 2e-8 * static_cast<double>(levels_.size());
    share_lines(call_, own.count, seconds, [&](Part some) {
      std::vector<std::uint64_t> places;
      std::vector<Around> around;
      std::vector<double> values(levels_.size());
      for (std::uint64_t i = some.first, length = 0; i < some.end(); ++i) {
        if (const std::uint64_t next = lines.length(own.first + i); next != length)
          locate(length = next, places, around);
        const auto rank = [&](std::size_t k) {
          return count_at<Rank>(records, i * (wanted_ + 1) + k);
        };
        const bool has_nan = is_real(source_.type) && rank(wanted_) == top;
        ranked_.with_ranking([&](const auto& ranking) {
          for (std::size_t k = 0; k < values.size(); ++k) {
            const auto& [low, high, fraction] = around[k];
            values[k] = has_nan ? std::numeric_limits<double>::quiet_NaN()
                                : between_neighbours(ranking.value(rank(low)),
                                                     ranking.value(rank(high)), fraction);
          }
        });
        take_(first + own.first + i, values);
      }
    });
  }

  Call& call_;
  MappedSource& source_;
  const RankedSource<Rank> ranked_;
  const std::vector<double>& levels_;
  TakeQuantiles take_;
  std::uint64_t wanted_ = 0;  // Places of each line.
};

template <class Rank>
void quantiles_of_lines(Call& call, MappedSource& source, const Partition& lines, bool crosses,
                        const std::vector<double>& levels, const TakeQuantiles& take) {
  LineQuantiles<Rank> quantiles(call, source, levels, take);
  crosses ? quantiles.of_columns(lines.transposed()) : quantiles.of_lines(lines);
}

#ifdef CLFOLD_COMPILING
template void quantiles_of_lines<std::uint32_t>(Call&, MappedSource&, const Partition&, bool,
                                                const std::vector<double>&, const TakeQuantiles&);
template void quantiles_of_lines<std::uint64_t>(Call&, MappedSource&, const Partition&, bool,
                                                const std::vector<double>&, const TakeQuantiles&);
#endif

}  // namespace clfold::detail
