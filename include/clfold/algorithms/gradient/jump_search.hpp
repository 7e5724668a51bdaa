// Finds the parameters that move a jump of a map's value, which no derivative along a path shows.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "clfold/algorithms/gradient/pilot.hpp"

namespace clfold::detail {

/// `operations` are those that may jump.
[[noreturn]] inline void refuse_jump(const std::vector<std::string>& operations,
                                     std::size_t parameter, Pieces why) {
  std::string names;
  for (const std::string& name : operations) append(names, {names.empty() ? "" : " or ", name});
  fail<InvalidArgument>({"parameter ", parameter, " moves a jump (", names, "), ", cat(why),
                         "; write smooth_step(x, width) in place of x > 0"});
}

/// A parameter, and what the derivatives along the paths say of it.
struct Suspect {
  std::size_t number;
  double value;
  double slope;  // Their mean,
  double error;  // its standard error,
  double rate;   // and their root mean square.
  double shift = 0;
  std::uint64_t count = 0;  // Of the samples that showed its jump.
};

/// Shifts many parameters at once, and halves a group in which it finds something. So a continuous
/// map costs two short runs. A parameter is shifted by what moves the value by its deviation.
template <class T, class Source>
class JumpSearch {
 public:
  /// `value` is the map's mean, and `operations` are those that may jump.
  JumpSearch(Pilot<T, Source>& pilot, const Estimate<T>& value, std::size_t parameters,
             const std::vector<std::string>& operations, bool has_discrete_draw = false)
      : pilot_(pilot),
        operations_(operations),
        has_discrete_draw_(has_discrete_draw),
        parameters_(parameters),
        mean_(value.mean),
        all_(value.count),
        count_(std::min(all_, std::max(std::bit_floor(all_ / samples_per_pilot), least_count))) {
    const double deviation = value.standard_error * std::sqrt(static_cast<double>(all_));
    unit_ = std::max(std::fabs(mean_), deviation);
    if (!std::isnormal(static_cast<T>(unit_))) unit_ = 1;
    // Where rare samples make up the variance, the pilot must have some of them.
    for (;; count_ *= growth) {
      const auto plain = explore({}, 0, count_, HUGE_VAL);
      if (!plain)
        fail<InvalidArgument>({"a gradient's search for jumps failed: ", pilot.obstacle()});
      deviation_ = std::sqrt(double{(*plain)[pilot_spread].mean}) * unit_;
      if (deviation_ >= deviation / 2 || count_ > all_ / (growth * growth)) break;
    }
    deviation_ = std::max(deviation_, deviation);
  }

  /// Those that move a jump, each with a shift that showed it. It ends with the `most`th.
  std::vector<Suspect> among(const std::vector<Suspect>& suspects, std::size_t most) {
    std::vector<Suspect> sloped;
    std::vector<Suspect> flat;
    for (Suspect suspect : suspects) {
      if (!std::isfinite(suspect.rate) || (suspect.rate != 0 && deviation_ == 0)) continue;
      const double scale =
          (std::isnormal(static_cast<float>(suspect.value)) ? std::fabs(suspect.value) : 1) / 4;
      suspect.shift = suspect.rate != 0 ? deviation_ / suspect.rate : scale;
      (suspect.rate != 0 ? sloped : flat).push_back(suspect);
    }
    most_ = most;
    search(sloped);
    search(flat);
    return found_;
  }

  /// The mean square of the value's range between minus and plus this shift, over its variance. It
  /// is NaN outside the map's domain.
  double relative_move(Suspect suspect, double shift) {
    suspect.shift = shift;
    const auto seen = explore({&suspect, 1}, 1, suspect.count, HUGE_VAL);
    if (!seen) return std::numeric_limits<double>::quiet_NaN();
    const double ratio = deviation_ != 0 ? unit_ / deviation_ : 1;
    return (*seen)[pilot_move].mean * ratio * ratio;
  }

  /// Of one sample's value.
  [[nodiscard]] double deviation() const { return deviation_; }

 private:
  using Results = typename Pilot<T, Source>::Results;
  using Group = std::span<const Suspect>;

  /// A sample of the pilot costs 10 to 60 evaluations, and the pilot should cost a few hundredths.
  static constexpr std::uint64_t samples_per_pilot = 1024;
  static constexpr std::uint64_t least_count = 512;
  static constexpr std::uint64_t growth = 8;
  /// Smaller jumps, in deviations, count only if they add up to a visible bias. Newton's method
  /// makes such ones, and a kink shrinks below this.
  static constexpr double least_jump = 0x1p-10;
  /// A long path's rounding errors can come to so many ulps of the value or of a parameter.
  static constexpr double noise = 1024 * double{std::numeric_limits<T>::epsilon()};
  /// A move of so many deviations says that the shift is far too wide.
  static constexpr double widest_move = 16;
  /// So does one of less than this share of what the slopes predict, since it has levelled off.
  static constexpr double least_linear_move = 1.0 / 6;
  /// A parameter without slopes gives no scale. It is tried at ever wider shifts, up to this one.
  static constexpr double widest_shift = 0x1p22;
  static constexpr double widening = 64;
  static constexpr int most_retreats = 24;

  enum class Finding : std::uint8_t {
    still,       // No value moves.
    continuous,  // The values move as their slopes predict.
    curved,      // They do not, so a jump may be hidden behind a larger feature.
    biased,      // They move along a straight line, but another one.
    jumps,
    outside  // Of the map's domain.
  };

  void search(Group group) {
    if (group.empty() || found_.size() == most_) return;
    double narrowest = HUGE_VAL;
    for (const Suspect& one : group) narrowest = std::min(narrowest, one.shift);
    double factor = 1;
    Finding finding = examine(group, factor, count_);
    while (finding == Finding::still && factor * narrowest < widest_shift)
      finding = examine(group, factor *= widening, count_);
    // Without slopes, one parameter's move says nothing of the scale of another.
    if (finding == Finding::still || (finding == Finding::continuous && group[0].rate != 0)) return;
    if (group.size() == 1) {
      Suspect alone = group[0];
      alone.shift *= factor;
      alone.count = count_;
      if (moves_a_jump(alone, finding)) found_.push_back(alone);
      return;
    }
    search(group.first(group.size() / 2));
    search(group.subspan(group.size() / 2));
  }

  /// `finding` is that at the suspect's shift. Leaves it with the shift and count that decided.
  bool moves_a_jump(Suspect& suspect, Finding finding) {
    const bool is_confined = finding == Finding::outside;
    const auto again = [&] { return narrowed(suspect, examine({&suspect, 1}, 1, suspect.count)); };
    const auto more = [&] { suspect.count = std::min(suspect.count * growth, all_); };
    finding = narrowed(suspect, finding);
    // A small probability cannot be shifted far, so few samples cross its jump.
    while (is_confined && (suspect.rate == 0 || has_discrete_draw_) && finding != Finding::jumps &&
           suspect.count < all_) {
      more();
      finding = again();
    }
    if (finding != Finding::jumps || suspect.rate == 0 || suspect.count != count_)
      return finding == Finding::jumps;
    // Far from where the parameter is, an iteration may fail that is continuous near it.
    suspect.shift /= growth;
    while (again() != Finding::jumps) {
      if (suspect.count >= all_ / growth) return false;
      more();
    }
    return true;
  }

  /// Narrows the shift until the finding is clear. A fine staircase stays biased, and a wave does
  /// not.
  Finding narrowed(Suspect& suspect, Finding finding) {
    for (int retreats = 0; retreats < most_retreats; ++retreats) {
      if (finding != Finding::curved && finding != Finding::biased && finding != Finding::outside)
        return finding;
      const Finding wider = finding;
      suspect.shift /= 4;
      finding = examine({&suspect, 1}, 1, suspect.count);
      if (finding == Finding::biased && wider == Finding::biased) return Finding::jumps;
    }
    if (finding != Finding::outside) return Finding::jumps;
    refuse_jump(operations_, suspect.number, {"but any shift of it fails: ", pilot_.obstacle()});
  }

  Finding examine(Group group, double factor, std::uint64_t count) {
    double rounding = std::fabs(mean_);
    for (const Suspect& one : group) rounding = std::max(rounding, std::fabs(one.value) * one.rate);
    const double least = std::max(least_jump * deviation_, noise * rounding);
    const auto seen = explore(group, factor, count, least);
    if (!seen) return Finding::outside;
    const double move = std::sqrt(double{(*seen)[pilot_move].mean}) * unit_;
    if (group[0].rate == 0 && move == 0) return Finding::still;
    if (group[0].rate != 0 && move > widest_move * deviation_) return Finding::curved;
    if ((*seen)[pilot_jumps].mean != 0) return Finding::jumps;
    double predicted = 0;
    double error = (*seen)[pilot_slope].standard_error;
    double reach = 0;
    for (const Suspect& one : group) {
      const double step = shift_of(one, group, factor) / 2;
      predicted += rounded(step * one.slope);
      error += rounded(std::fabs(step) * one.error);
      reach = std::max(reach, 4 * std::fabs(step) * one.rate);
    }
    const double miss = std::fabs((*seen)[pilot_slope].mean - predicted) - 6 * error - least;
    const double bending = std::fabs((*seen)[pilot_bending].mean);
    if (miss > 2 * bending) return Finding::biased;
    const bool is_linear =
        miss < std::fabs(predicted) / 4 && move + least >= least_linear_move * reach;
    return is_linear ? Finding::continuous : Finding::curved;
  }

  /// In a group, weights without a pattern keep two parameters from cancelling.
  static double shift_of(const Suspect& one, Group group, double factor) {
    if (group.size() == 1) return one.shift * factor;
    const auto hash = static_cast<std::uint32_t>((one.number + 1) * 0x9E3779B9U);
    const double weight = (one.slope < 0 ? -1 : 1) * (0.5 + hash * 0x1p-33);
    return one.shift * factor * weight / std::sqrt(static_cast<double>(group.size()));
  }

  std::optional<Results> explore(Group group, double factor, std::uint64_t count, double least) {
    std::vector<T> shifts(parameters_);
    for (const Suspect& one : group) {
      const double shift = shift_of(one, group, factor);
      if (!(std::fabs(shift) < std::numeric_limits<T>::max())) return {};
      shifts[one.number] = static_cast<T>(shift);
    }
    return pilot_.explore(shifts, count, mean_, unit_, least);
  }

  Pilot<T, Source>& pilot_;
  const std::vector<std::string>& operations_;
  bool has_discrete_draw_;
  std::size_t parameters_;
  double mean_;
  double unit_ = 1;       // Keeps squares in range.
  double deviation_ = 0;  // Of a sample.
  std::uint64_t all_;
  std::uint64_t count_;  // Of the pilot's samples.
  std::size_t most_ = 0;
  std::vector<Suspect> found_;
};

}  // namespace clfold::detail
