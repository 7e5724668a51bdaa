// The definitions for generator_bytes.hpp.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/generator_bytes.hpp"
#include "clfold/math/chi_square.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION double correlation(const std::array<std::uint64_t, 6>& sums) {
  const auto moment = [&](std::size_t a, std::size_t b, std::size_t product) {
    return static_cast<double>(sums[product]) - static_cast<double>(sums[a]) *
                                                    static_cast<double>(sums[b]) /
                                                    static_cast<double>(sums[0]);
  };
  return moment(1, 2, 5) / std::sqrt(moment(1, 1, 3) * moment(2, 2, 4));
}

CLFOLD_FUNCTION void describe_counts(ByteTest& test, const std::vector<std::uint64_t>& counts) {
  const auto total = static_cast<double>(test.bytes);
  for (std::size_t value = 0; value < counts.size(); ++value) {
    const double share = static_cast<double>(counts[value]) / total;
    if (share > 0) test.entropy -= share * std::log2(share);
    test.chi_square += 256 * total * std::pow(share - 1.0 / 256, 2);
    test.mean += share * static_cast<double>(value);
  }
  test.chi_square_p = chi_square_above(test.chi_square, 255);
}

CLFOLD_FUNCTION void judge_bytes(ByteTest& test, bool several_streams) {
  const auto correlated = [&](double r) {
    return !(std::fabs(r) * std::sqrt(static_cast<double>(test.bytes) / 2) < 5);
  };
  test.verdict = Verdict::fail;
  if (test.bytes < 5 * 256) {
    test.verdict = Verdict::too_short;
    test.reason = "the streams are too short to judge; they need 320 words in all";
  } else if (is_improbable(test.chi_square_p)) {
    test.reason = "the byte values are not as frequent as chance would make them";
  } else if (correlated(test.serial_correlation)) {
    test.reason = "successive bytes are correlated";
  } else if (several_streams && correlated(test.stream_correlation)) {
    test.reason = "neighbouring streams are correlated";
  } else {
    test.verdict = Verdict::pass;
  }
}

}  // namespace clfold::detail
