// Builds the table behind a `Discrete`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/random/discrete.hpp"

namespace clfold::detail {

/// Scales weights to a mean of 1.
inline std::vector<double> shares_of(std::vector<double> shares) {
  double greatest = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double weight = shares[i];
    if (!(weight >= 0 && weight <= std::numeric_limits<double>::max())) {
      fail<InvalidArgument>(
          {"Discrete needs finite weights of 0 or more, but weight ", i, " is ", decimal(weight)});
    }
    greatest = std::max(greatest, weight);
  }
  if (greatest == 0) fail<InvalidArgument>({"Discrete needs a weight above 0"});
  if (shares.size() > 0x7FFFFFFF) fail<InvalidArgument>({"Discrete takes under 2^31 weights"});
  double total = 0;
  for (double& share : shares) {
    share = rounded(share / greatest);  // The weights' own sum might overflow.
    total = rounded(total + share);
  }
  const double scale = rounded(static_cast<double>(shares.size()) / total);
  for (double& share : shares) share = rounded(share * scale);
  return shares;
}

CLFOLD_FUNCTION std::shared_ptr<const void> alias_table(std::vector<double> weights) {
  std::vector<double> shares = shares_of(std::move(weights));
  const auto owner = std::make_shared<std::vector<std::uint64_t>>(shares.size());
  std::vector<std::uint64_t>& table = *owner;
  std::vector<std::uint32_t> light;
  std::vector<std::uint32_t> heavy;
  for (std::uint32_t i = 0; i < shares.size(); ++i) {
    table[i] = i;
    (shares[i] < 1 ? light : heavy).push_back(i);
  }
  const std::uint64_t chance_bits = ~index_bits(shares.size());
  // What is left over at the end is 1 but for rounding, and stays its own alias.
  for (std::size_t next = 0, giver = 0; next < light.size() && giver < heavy.size(); ++next) {
    const std::uint32_t column = light[next];
    const std::uint32_t alias = heavy[giver];
    table[column] = (static_cast<std::uint64_t>(shares[column] * 0x1p64) & chance_bits) | alias;
    shares[alias] = rounded(rounded(shares[alias] - 1) + shares[column]);
    if (shares[alias] < 1) light.push_back(heavy[giver++]);
  }
  return {owner, table.data()};
}

}  // namespace clfold::detail
