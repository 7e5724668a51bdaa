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

/// Shifts many parameters at once, and halves a group in which it finds something. So a continuous
/// map costs two short runs. A parameter is shifted by what moves the value by its deviation.
template <class T>
class JumpSearch {
 public:
  /// A parameter, and what the derivatives along the paths say of it.
  struct Candidate {
    std::size_t number;
    double value;
    double slope;             // Their mean,
    double error;             // its standard error,
    double rate;              // and their root mean square.
    double shift = 0;         // At which it is tried.
    std::uint64_t count = 0;  // Of the samples that showed its jump.
  };

  /// `value` is the map's mean, and `operations` are those that may jump. The pilot takes
  /// `at_least` so many samples.
  JumpSearch(Pilot<T>& pilot, const Estimate<T>& value, std::size_t parameters,
             const std::vector<std::string>& operations, bool has_discrete_draw = false,
             std::uint64_t at_least = 0)
      : pilot_(pilot),
        operations_(operations),
        has_discrete_draw_(has_discrete_draw),
        parameters_(parameters),
        mean_(value.mean),
        all_(value.count),
        count_(std::min(
            all_, std::max({std::bit_floor(all_ / samples_per_pilot), least_count, at_least}))) {
    const double deviation = value.standard_error * square_root(static_cast<double>(all_));
    unit_ = std::max(std::fabs(mean_), deviation);
    if (!std::isnormal(static_cast<T>(unit_))) unit_ = 1;
    // Where rare samples make up the variance, the pilot must have some of them.
    for (;; count_ *= growth) {
      const auto plain = explore({}, count_, HUGE_VAL);
      if (plain.empty())
        fail<InvalidArgument>({"a gradient's search for jumps failed: ", pilot.obstacle()});
      deviation_ = square_root(double{plain[pilot_spread].mean}) * unit_;
      if (deviation_ >= deviation / 2 || count_ > all_ / (growth * growth)) break;
    }
    deviation_ = std::max(deviation_, deviation);
  }

  /// Those that move a jump, each with a shift that showed it. It ends with the `most`th.
  std::vector<Candidate> among(const std::vector<Candidate>& candidates, std::size_t most) {
    std::vector<Candidate> sloped;
    std::vector<Candidate> flat;
    for (Candidate candidate : candidates) {
      if (!std::isfinite(candidate.rate) || (candidate.rate != 0 && deviation_ == 0)) continue;
      const bool has_size = std::isnormal(static_cast<float>(candidate.value));
      const double scale = flat_share * (has_size ? std::fabs(candidate.value) : 1);
      candidate.shift = candidate.rate != 0 ? deviation_ / candidate.rate : scale;
      (candidate.rate != 0 ? sloped : flat).push_back(candidate);
    }
    most_ = most;
    search(sloped);
    search(flat);
    return found_;
  }

  /// The mean square of the value's range between minus and plus this shift, over its variance. It
  /// is NaN outside the map's domain.
  double relative_move(Candidate candidate, double shift) {
    candidate.shift = shift;
    const auto seen = explore({&candidate, 1}, candidate.count, HUGE_VAL);
    if (seen.empty()) return std::numeric_limits<double>::quiet_NaN();
    const double ratio = deviation_ != 0 ? unit_ / deviation_ : 1;
    return seen[pilot_move].mean * ratio * ratio;
  }

  /// Of one sample's value.
  [[nodiscard]] double deviation() const { return deviation_; }

 private:
  using Group = std::span<const Candidate>;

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
  /// The pilot's slope agrees with the paths' to so many standard errors, even in many trials.
  static constexpr double chance_errors = 6;
  /// Bending can explain a miss of this multiple of itself, since the differences are wide.
  static constexpr double explained_by_bending = 2;
  /// A slope that misses the prediction by less than this share of it counts as predicted.
  static constexpr double allowed_miss = 0.25;
  /// A parameter without slopes gives no scale. It is first shifted by this share of itself, which
  /// keeps its sign, and then ever more widely, up to `widest_shift`.
  static constexpr double flat_share = 0.25;
  static constexpr double widest_shift = 0x1p22;
  static constexpr double widening = 64;
  /// An unclear shift is divided by this, which leaves a sixteenth of the bending. So many rounds
  /// reach from any useful shift to near the last digits of a double.
  static constexpr double narrowing = 4;
  static constexpr int most_narrowings = 24;

  /// Of the map's values to a shift.
  enum class Response : std::uint8_t {
    still,       // No value moves.
    continuous,  // The values move as their slopes predict.
    curved,      // They do not, so a jump may be hidden behind a larger feature.
    biased,      // They move along a straight line, but another one.
    jumps,
    outside  // Of the map's domain.
  };

  void search(Group group) {
    if (group.empty() || found_.size() == most_) return;
    std::vector<Candidate> tried(group.begin(), group.end());
    const auto can_widen = [](const Candidate& one) { return one.shift < widest_shift; };
    Response response = examine(tried, count_);
    while (response == Response::still && std::any_of(tried.begin(), tried.end(), can_widen)) {
      for (Candidate& one : tried) one.shift *= widening;
      response = examine(tried, count_);
    }
    // Without slopes, one parameter's move says nothing of the scale of another.
    if (response == Response::still || (response == Response::continuous && group[0].rate != 0))
      return;
    if (group.size() == 1) {
      tried[0].count = count_;
      if (moves_a_jump(tried[0], response)) found_.push_back(tried[0]);
      return;
    }
    search(group.first(group.size() / 2));
    search(group.subspan(group.size() / 2));
  }

  /// `response` is that at the candidate's shift. Leaves it with the shift and count that decided.
  bool moves_a_jump(Candidate& candidate, Response response) {
    const bool is_confined = response == Response::outside;
    const auto again = [&] {
      return narrowed(candidate, examine({&candidate, 1}, candidate.count));
    };
    const auto more = [&] { candidate.count = std::min(candidate.count * growth, all_); };
    response = narrowed(candidate, response);
    // A small probability cannot be shifted far, so few samples cross its jump.
    while (is_confined && (candidate.rate == 0 || has_discrete_draw_) &&
           response != Response::jumps && candidate.count < all_) {
      more();
      response = again();
    }
    if (response != Response::jumps || candidate.rate == 0 || candidate.count != count_)
      return response == Response::jumps;
    // Far from where the parameter is, an iteration may fail that is continuous near it.
    candidate.shift /= growth;
    while (again() != Response::jumps) {
      if (candidate.count >= all_ / growth) return false;
      more();
    }
    return true;
  }

  /// Narrows the shift until the response is clear. A fine staircase stays biased, and a wave does
  /// not.
  Response narrowed(Candidate& candidate, Response response) {
    for (int round = 0; round < most_narrowings; ++round) {
      if (response != Response::curved && response != Response::biased &&
          response != Response::outside)
        return response;
      const Response wider = response;
      candidate.shift /= narrowing;
      response = examine({&candidate, 1}, candidate.count);
      if (response == Response::biased && wider == Response::biased) return Response::jumps;
    }
    if (response != Response::outside) return Response::jumps;
    refuse_jump(operations_, candidate.number, {"but any shift of it fails: ", pilot_.obstacle()});
  }

  Response examine(Group group, std::uint64_t count) {
    double rounding = std::fabs(mean_);
    for (const Candidate& one : group)
      rounding = std::max(rounding, std::fabs(one.value) * one.rate);
    const double least = std::max(least_jump * deviation_, noise * rounding);
    const auto seen = explore(group, count, least);
    if (seen.empty()) return Response::outside;
    const double move = square_root(double{seen[pilot_move].mean}) * unit_;
    if (group[0].rate == 0 && move == 0) return Response::still;
    if (group[0].rate != 0 && move > widest_move * deviation_) return Response::curved;
    if (seen[pilot_jumps].mean != 0) return Response::jumps;
    double predicted = 0;
    double error = seen[pilot_slope].standard_error;
    double reach = 0;
    for (const Candidate& one : group) {
      const double step = shift_of(one, group) / 2;
      predicted += rounded(step * one.slope);
      error += rounded(std::fabs(step) * one.error);
      reach = std::max(reach, 4 * std::fabs(step) * one.rate);  // From -2 steps to 2.
    }
    const double miss =
        std::fabs(seen[pilot_slope].mean - predicted) - rounded(chance_errors * error) - least;
    const double bending = std::fabs(seen[pilot_bending].mean);
    if (miss > explained_by_bending * bending) return Response::biased;
    const bool is_linear =
        miss < allowed_miss * std::fabs(predicted) && move + least >= least_linear_move * reach;
    return is_linear ? Response::continuous : Response::curved;
  }

  /// In a group, weights without a pattern keep two parameters from cancelling.
  static double shift_of(const Candidate& one, Group group) {
    if (group.size() == 1) return one.shift;
    const auto hash = static_cast<std::uint32_t>((one.number + 1) * 0x9E3779B9U);
    const double weight = (one.slope < 0 ? -1 : 1) * (0.5 + hash * 0x1p-33);
    return one.shift * weight / square_root(static_cast<double>(group.size()));
  }

  std::vector<Estimate<T>> explore(Group group, std::uint64_t count, double least) {
    std::vector<T> shifts(parameters_);
    for (const Candidate& one : group) {
      const double shift = shift_of(one, group);
      if (!(std::fabs(shift) < std::numeric_limits<T>::max())) return {};
      shifts[one.number] = static_cast<T>(shift);
    }
    return pilot_.explore(shifts, count, mean_, unit_, least);
  }

  Pilot<T>& pilot_;
  const std::vector<std::string>& operations_;
  bool has_discrete_draw_;
  std::size_t parameters_;
  double mean_;
  double unit_ = 1;       // Keeps squares in range.
  double deviation_ = 0;  // Of a sample.
  std::uint64_t all_;
  std::uint64_t count_;  // Of the pilot's samples.
  std::size_t most_ = 0;
  std::vector<Candidate> found_;
};

}  // namespace clfold::detail
