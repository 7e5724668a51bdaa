// Every algorithm as users have it: header-only, optimised, on the host where that is quicker, and
// with the disk cache.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "support/tour.hpp"

TEST_CASE("small calls, of which the host takes many") {
  test::Tour<float, clfold::auto_width>(clfold::device(), {}).all();
}

TEST_CASE("calls that are too large for the host") {
  const test::Tour<float, clfold::auto_width> tour(clfold::device(), {}, 3'000'001);
  tour.folds();
  tour.accurate_sums();
}
