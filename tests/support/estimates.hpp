// Compares the results of Monte Carlo runs.
#pragma once

#include "support/test.hpp"

namespace test {

inline void check_same(const clfold::Estimate<float>& a, const clfold::Estimate<float>& b) {
  CHECK(bits(a.mean) == bits(b.mean));
  CHECK(bits(a.standard_error) == bits(b.standard_error));
  CHECK(a.count == b.count);
}

}  // namespace test
