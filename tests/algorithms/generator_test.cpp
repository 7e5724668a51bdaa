#include "clfold/math/chi_square.hpp"
#include "support/test.hpp"

#include <boost/math/special_functions/gamma.hpp>

using namespace clfold;

namespace {

/// The state is passed by value, so it never advances.
struct StuckMwc {
  static Mwc::State start(const Value<std::uint64_t>& /*sample*/) {
    return {521288629U, 362436069U};
  }
  static auto next(Mwc::State state, const Value<std::uint64_t>& block) {
    return Mwc::next(state, block);
  }
};

/// Each stream is sound, but streams 2k and 2k + 1 are the same.
struct Twins : Philox {
  [[nodiscard]] auto start(const Value<std::uint64_t>& sample) const {
    return Philox::start(sample >> 1);
  }
};

}  // namespace

TEST_CASE("chi-square tails equal Boost.Math's") {
  for (const double freedom : {1.0, 2.0, 7.0, 255.0, 1e6}) {
    for (const double deviations : {-0.7, -0.1, 0.0, 0.5, 3.0, 8.0}) {
      const double statistic = freedom + deviations * std::sqrt(2 * freedom);
      CHECK(detail::chi_square_above(statistic, freedom) /
                boost::math::gamma_q(freedom / 2, statistic / 2) ==
            doctest::Approx(1).epsilon(1e-7));
    }
  }
}

TEST_CASE("a stuck generator has entropy 1, and fails all the same") {
  for (const std::uint64_t streams : {1U, 100U}) {
    const BitTest test = test_bits(StuckMwc{}, {streams, 10000});
    CHECK(test.least_entropy == 1);
    CHECK(test.verdict == Verdict::fail);
  }
}

TEST_CASE("counts equal a host loop's, and short streams are not judged") {
  const BitTest test = test_bits(Twins{}, {3, 101});
  std::vector<std::uint64_t> ones(3);
  std::size_t position = 0;
  for_each_word(Twins{}, {3, 101}, 0, [&](std::uint32_t word) {
    ones[position++ % 3] += static_cast<unsigned>(std::popcount(word));
    return true;
  });
  CHECK(test.ones == ones);
  CHECK(test.verdict == Verdict::too_short);
}

TEST_CASE("streams that copy their neighbours are found out" * test::is_long) {
  const ByteTest test = test_bytes(Twins{}, {64, 1000});
  CHECK(test.stream_correlation == doctest::Approx(32.0 / 63).epsilon(0.02));
  CHECK(test.verdict == Verdict::fail);
}

TEST_CASE("no streams or no words are refused") {
  CHECK_THROWS_NAMING(InvalidArgument, "streams", test_bits(Twins{}, {0, 5}));
  CHECK_THROWS_NAMING(InvalidArgument, "words", test_bytes(Twins{}, {5, 0}));
}
