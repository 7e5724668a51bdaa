#include "support/test.hpp"

#include <numbers>

using namespace clfold;

namespace {

/// Every word of sample i is words[i].
struct Stuck {
  Table<std::uint32_t> words;
  [[nodiscard]] auto start(const Value<std::uint64_t>& sample) const { return words[sample]; }
  static auto next(const Value<std::uint32_t>& word, const Value<std::uint64_t>& /*block*/) {
    return word;
  }
};

/// The Kolmogorov-Smirnov distance, scaled so that 1.95 is the 0.1% point.
template <class T, class Distribution>
double distance(std::vector<T> draws, const Distribution& below) {
  std::sort(draws.begin(), draws.end());
  const auto count = static_cast<double>(draws.size());
  double worst = 0;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    const auto rank = static_cast<double>(i);
    worst = std::max({worst, below(draws[i]) - rank / count, (rank + 1) / count - below(draws[i])});
  }
  return worst * std::sqrt(count);
}

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

const auto all_variates = []<class Rng>(Rng& rng) {
  using T = typename Rng::value_type;
  // The order of a braced list is fixed.
  return std::array<Value<T>, 5>{rng.uniform(), rng.normal(), rng.exponential(), rng.normal(),
                                 rng.below(3U << 30U)};
};

template <class T, int N>
void check_distributions(std::uint64_t expected_checksum) {
  const auto buffers = Transform<T, N>{}(samples(30000, Philox{11}), all_variates);
  std::vector<std::vector<T>> draws;
  draws.reserve(buffers.size());
  for (const Buffer<T>& buffer : buffers) draws.push_back(buffer.to_vector());
  CHECK(distance(draws[0], [](double u) { return u; }) < 1.95);
  CHECK(distance(draws[1], normal_below) < 1.95);
  CHECK(distance(draws[2], [](double x) { return 1 - std::exp(-x); }) < 1.95);
  CHECK(distance(draws[3], normal_below) < 1.95);
  CHECK(distance(draws[4], [](double k) { return k / (3U << 30U); }) < 1.95);
  // The two normals of a pair are independent, so their sum over sqrt(2) is normal too.
  std::vector<double> sums(30000);
  std::uint64_t checksum = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = (double{draws[1][i]} + draws[3][i]) / std::numbers::sqrt2;
    for (const auto& draw : draws) checksum = checksum * 1000003 + test::bits(draw[i]);
    if (i >= 500) continue;
    const auto on_host = replay<T>(Philox{11}, i, all_variates);
    for (std::size_t k = 0; k < draws.size(); ++k)
      REQUIRE(test::bits(on_host[k]) == test::bits(draws[k][i]));
  }
  CHECK(distance(sums, normal_below) < 1.95);
  CHECK(checksum == expected_checksum);
}

}  // namespace

TEST_CASE("variates follow their distributions, with the same bits everywhere") {
  constexpr std::uint64_t in_float = 12692252336718634066U;
  check_distributions<float, 1>(in_float);
  check_distributions<float, 32>(in_float);
  check_distributions<double, 8>(13127586530658910732U);
}

TEST_CASE_TEMPLATE("extreme words give a uniform below 1 and finite variates", T, float, double) {
  const Stuck generator{Table{std::array{0U, 0xFFFFFFFFU, 0xFFFFFF80U}}};
  const auto buffers = Transform<T, 2>{}(samples(3, generator), all_variates);
  for (std::size_t i = 0; i < 3; ++i) {
    const auto on_host = replay<T>(generator, i, all_variates);
    CHECK(on_host[0] < 1);
    CHECK(!std::signbit(on_host[2]));
    for (std::size_t k = 0; k < on_host.size(); ++k) {
      CHECK(std::isfinite(on_host[k]));
      CHECK(buffers[k].to_vector()[i] == on_host[k]);
    }
  }
}

TEST_CASE("below is unbiased where scaling a word is not") {
  // Scaled without rejection, half of the results would be multiples of 3.
  const auto share = MonteCarlo<float>{}(samples(300000, Philox{4}),
                                         [](auto& rng) { return rng.below(3U << 30U) % 3 == 0; });
  CHECK(std::fabs(share.mean - 1.0 / 3) < 4 * share.standard_error);
}

TEST_CASE("no word and no second normal is thrown away") {
  const auto word_after = [](auto& rng) {
    rng.normal();
    rng.below(1000);
    loop(5, 0.F, [&](auto, auto) { return rng.normal(); });
    return rng.bits();
  };
  CHECK(replay<float>(Sequential{}, 0, word_after) == 7);
  CHECK(replay<double>(Sequential{}, 0, word_after) == 13);
  CHECK(Max<float, 2>{}(samples(9, Sequential{}), word_after) == 7);
}

TEST_CASE("the radius's square root is correctly rounded") {
  // NVIDIA's form has no special cases. Two binades hold every mantissa and both parities.
  const auto differs = [](auto i) {
    const auto x =
        bit_cast<float>(cast<std::uint32_t>((i & 0xFFFFFF) + (27 + (i >> 24) * 26) * (1 << 23)));
    return detail::call("root_of_normal", detail::RootOfNormal{}, x) !=
           cast<float>(sqrt(cast<double>(x)));
  };
  CHECK(Sum<int>{}(indices(5 << 24), differs) == 0);
}

TEST_CASE("fast normals are normal") {
  const auto draws = Transform<float>{}(samples(30000, Philox{12}), [](auto& rng) {
    return std::array{fast::normal(rng), fast::normal(rng)};
  });
  for (const Buffer<float>& buffer : draws)
    CHECK(distance(buffer.to_vector(), normal_below) < 1.95);
}

TEST_CASE("bad counts are refused") {
  const auto draw = [](auto count) {
    return replay<float>(Philox{}, 0, [=](auto& rng) { return rng.below(count); });
  };
  CHECK_THROWS_NAMING(InvalidArgument, "below(0)", draw(0));
  CHECK_THROWS_NAMING(InvalidArgument, "below(-3)", draw(-3));
  CHECK_THROWS_NAMING(InvalidArgument, "below(4294967296)", draw(1LL << 32));
  CHECK_THROWS_NAMING(InvalidArgument, "from 5 to 2", samples(5, 2, Philox{}));
}
