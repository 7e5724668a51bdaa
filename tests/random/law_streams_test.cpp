// The distributions' bits, their place in the stream, and their parameters.
#include "support/test.hpp"

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::bits;

namespace {

/// Every law. Lanes take different methods.
const auto every_law = []<class Rng>(Rng& rng) {
  using V = Value<typename Rng::value_type>;
  const V size = rng.uniform_open() * 20;
  return std::array<V, 9>{rng.gamma(size * 0.1F),
                          rng.beta(0.5, size),
                          rng.chi_squared(3),
                          rng.noncentral_chi_squared(size * 0.1F, 25),
                          rng.student_t(size + 6),
                          rng.poisson(size),
                          rng.binomial(50, size * 0.05F),
                          rng.pick(Discrete{1, 2, 3}),
                          rng.template direction<3>()[0]};
};

/// A count and a gamma, which between them have every kind of region. Its mean is 11.
const auto two_laws = [](auto& rng) {
  const auto size = rng.uniform_open();
  const auto count = rng.poisson(size * 20);
  return rng.gamma(size * 2) + count;
};

template <class T, int N, class G>
void check_against_replay(const G& generator, const auto& map) {
  const auto draws = Transform<T, N>{}(samples(300, generator), map).to_vector();
  for (std::size_t i = 0; i < draws.size(); ++i)
    REQUIRE(bits(draws[i]) == bits(replay<T>(generator, i, map)));
}

template <class T, int N>
std::uint64_t checksum_of_every_law() {
  std::vector<std::vector<T>> draws;
  for (const auto& buffer : Transform<T, N>{}(samples(300, Philox{1}), every_law))
    draws.push_back(buffer.to_vector());
  std::uint64_t checksum = 0;
  for (std::size_t i = 0; i < 300; ++i) {
    const auto on_host = replay<T>(Philox{1}, i, every_law);
    for (std::size_t law = 0; law < draws.size(); ++law) {
      CAPTURE(law);
      REQUIRE(bits(draws[law][i]) == bits(on_host[law]));
      checksum = checksum * 1000003 + bits(draws[law][i]);
    }
  }
  return checksum;
}

}  // namespace

TEST_CASE("every law has the bits of replay, and keeps them from release to release") {
  CHECK(checksum_of_every_law<float, 8>() == 5717854793233349943U);
  CHECK(checksum_of_every_law<double, 1>() == 11651256710817453574U);
}

TEST_CASE("so it is with each generator" * test::is_long) {
  check_against_replay<float, 16>(Philox{1}, two_laws);
  check_against_replay<float, 1>(Threefry{1}, two_laws);
  check_against_replay<float, 2>(Mwc{1}, two_laws);
  check_against_replay<float, 4>(Sobol{1}, two_laws);
}

TEST_CASE("and in nested loops whose lengths differ" * test::is_long) {
  const auto nested = [](auto& rng) {
    const auto first = loop(2, 0.F, [&](auto, auto sum) {
      return sum +
             loop(rng.poisson(2.0), 0.F, [&](auto, auto loss) { return loss + rng.gamma(1); });
    });
    return loop_while(
        20, first, [](auto level) { return level < 40; },
        [&](auto, auto level) { return level + rng.poisson(level + 5); });
  };
  check_against_replay<float, 8>(Philox{2}, nested);
}

TEST_CASE("and on two devices, and from a checkpoint") {
  if (!test::may_share_floats()) return;
  const auto source = samples(1'000'000, Philox{3});
  const float alone = MonteCarlo<float, 4>{}(source, two_laws).mean;
  CHECK(bits(MonteCarlo<float, 4>{test::twins(2)}(source, two_laws).mean) == bits(alone));

  const test::Scratch scratch;
  Report report;
  const MonteCarlo<float, 4> saving{{.report = &report, .checkpoint = scratch.path("job")}};
  const Estimate<float> rough = saving(source, two_laws, {.absolute = 0.05});
  const Estimate<float> resumed = saving(source, two_laws, {.absolute = 0.01});
  CHECK(report.resumed >= rough.count);
  CHECK(resumed.count > rough.count);
  CHECK(bits(resumed.mean) ==
        bits(MonteCarlo<float, 4>{}(source, two_laws, {.absolute = 0.01}).mean));
}

TEST_CASE("antithetic pairs are unbiased") {
  const auto estimates =
      MonteCarlo<float, 1>{}(antithetic(samples(200'000, Philox{4})), [](auto& rng) {
        auto draws = every_law(rng);
        draws[4] *= draws[4];  // These two would have a mean of 0 by symmetry alone.
        draws[8] *= draws[8];
        return draws;
      });
  // The logarithms are the means of 0.5 / (0.5 + size) and of (size + 6) / (size + 4).
  const std::array means{
      1.0, std::log(41.0) / 40, 3.0, 26.0, 1 + std::log(6.0) / 10, 10.0, 25.0, 4.0 / 3, 1.0 / 3};
  for (std::size_t law = 0; law < means.size(); ++law) {
    CAPTURE(law);
    CHECK(std::fabs(estimates[law].mean - means[law]) <= 4 * estimates[law].standard_error + 1e-6);
  }
}

TEST_CASE("under Sobol each variate takes a fixed number of coordinates") {
  const auto check = [](std::size_t coordinates, const auto& draw) {
    CAPTURE(coordinates);
    for (std::uint64_t i = 0; i < 60; ++i) {
      const auto after_variate = [&](auto& rng) {
        draw(rng, 0.25 + static_cast<double>(i % 5 * i));
        return rng.bits();
      };
      const auto after_words = [&](auto& rng) {
        for (std::size_t k = 0; k < coordinates; ++k) rng.bits();
        return rng.bits();
      };
      REQUIRE(replay<float>(Sobol{1}, i, after_variate) == replay<float>(Sobol{1}, i, after_words));
    }
  };
  check(1, [](auto& rng, double) { rng.uniform_open(); });
  check(3, [](auto& rng, double x) { rng.gamma(x); });
  check(3, [](auto& rng, double x) { rng.chi_squared(x); });
  check(6, [](auto& rng, double x) { rng.beta(x, 1); });
  check(4, [](auto& rng, double x) { rng.student_t(x); });
  check(8, [](auto& rng, double x) { rng.noncentral_chi_squared(x, 30); });
  check(4, [](auto& rng, double x) { rng.poisson(x); });
  check(4, [](auto& rng, double x) { rng.binomial(1000, x / 250); });
  check(1, [](auto& rng, double x) { rng.pick(Discrete{x, 1}); });
  check(2, [](auto& rng, double) { rng.template direction<3>(); });
  check(2, [](auto& rng, double) { rng.normals(Correlation<2>{1, 0.5, 0.5, 1}); });
  // Random draws would leave an error of 0.012.
  const auto draws = Transform<float, 4>{}(samples(1 << 18, Sobol{1}), two_laws).to_vector();
  CHECK(std::fabs(std::accumulate(draws.begin(), draws.end(), 0.0) / (1 << 18) - 11) < 0.002);
}

TEST_CASE("draw_as rounds the variates of double, and keeps them off the ends") {
  const auto map = [](auto& rng) {
    return std::array{rng.gamma(2.5), rng.gamma(0.001), rng.beta(0.01, 0.01), rng.student_t(0.01)};
  };
  using Limits = std::numeric_limits<float>;
  for (std::uint64_t i = 0; i < 100; ++i) {
    const auto wide = replay<double>(Philox{5}, i, map);
    const auto narrow = replay<float, double>(Philox{5}, i, map);
    CHECK(narrow[0] == static_cast<float>(wide[0]));
    CHECK(narrow[1] == std::max(static_cast<float>(wide[1]), Limits::min()));
    CHECK(narrow[2] == std::clamp(static_cast<float>(wide[2]), Limits::min(), 1 - 0x1p-24F));
    CHECK(narrow[3] ==
          static_cast<float>(std::clamp<double>(wide[3], Limits::lowest(), Limits::max())));
  }
}

TEST_CASE("a new number builds no new program, and has the bits of the same value traced") {
  const auto draw = [](auto& rng, const auto& x, const auto& n, const auto& p) {
    return std::array<Value<float>, 5>{rng.gamma(x), rng.poisson(x), rng.binomial(n, p),
                                       rng.noncentral_chi_squared(x, x), rng.beta(x, p)};
  };
  const auto source = samples(200, Philox{6});
  std::size_t built = 0;
  for (const float x : {0.3F, 1.F, 2.5F, 30.F, 1e9F}) {
    CAPTURE(x);
    const auto n = static_cast<std::int64_t>(x * 4);
    const float p = x / (x + 1);
    const auto plain = Transform<float, 1>{}(source, [&](auto& rng) { return draw(rng, x, n, p); });
    const auto traced = Transform<float, 1>{}(source, [&](auto& rng) {
      const auto of = [&](auto number) {
        return Table(std::array{number, number})[rng.index() % 2];
      };
      const auto first = of(x);
      const auto second = of(n);
      return draw(rng, first, second, of(p));
    });
    for (std::size_t law = 0; law < plain.size(); ++law)
      CHECK(plain[law].to_vector() == traced[law].to_vector());
    if (built == 0) built = device().programs_built();
  }
  CHECK(device().programs_built() == built);
}

TEST_CASE("numbers in double ask no double of the device") {
  const auto map = [](auto& rng) {
    return std::array<Value<float>, 5>{rng.poisson(30.1), rng.binomial(1e3, 0.7),
                                       rng.binomial(rng.index(), 0.1), rng.beta(0.1, 0.2),
                                       rng.noncentral_chi_squared(0.1, 0.2)};
  };
  const ProgramText text = Transform<float>{}.program(samples(1, Philox{}), map);
  CHECK(text.source.find("double") == std::string::npos);
}

TEST_CASE("a bad number is refused") {
  const auto refuses = [](const char* part, const std::function<void(Rng<float, Philox>&)>& draw) {
    const auto map = [&](auto& rng) {
      draw(rng);
      return rng.uniform();
    };
    CHECK_THROWS_NAMING(InvalidArgument, part, Sum<float>{}(samples(1, Philox{}), map));
    CHECK_THROWS_NAMING(InvalidArgument, part, replay<float>(Philox{}, 0, map));
  };
  for (const double bad : {-1.0, -1e-60, std::nan(""), HUGE_VAL, 1e60}) {
    CAPTURE(bad);
    refuses("gamma needs", [&](auto& rng) { rng.gamma(bad); });
    refuses("beta needs", [&](auto& rng) { rng.beta(1, bad); });
    refuses("chi_squared needs", [&](auto& rng) { rng.chi_squared(bad); });
    refuses("noncentrality", [&](auto& rng) { rng.noncentral_chi_squared(1, bad); });
    refuses("log_gamma needs", [&](auto& rng) { rng.log_gamma(bad); });
    if (!(bad > 0)) refuses("student_t needs", [&](auto& rng) { rng.student_t(bad); });
    refuses("poisson needs", [&](auto& rng) { rng.poisson(bad); });
    refuses("trials", [&](auto& rng) { rng.binomial(bad, 0.5); });
    refuses("probability", [&](auto& rng) { rng.binomial(5, bad); });
  }
  refuses("not 0", [](auto& rng) { rng.gamma(constant(0)); });
  refuses("not 1.5", [](auto& rng) { rng.binomial(5, 1.5); });
  refuses("not 2.5", [](auto& rng) { rng.binomial(2.5, 1); });
  refuses("trials", [](auto& rng) { rng.binomial(~std::uint64_t{0}, 0.5); });
}

TEST_CASE("a bad value gives NaN or is a fault, and the ends of the ranges are sound") {
  using Limits = std::numeric_limits<float>;
  const std::vector<float> given{-1,
                                 Limits::quiet_NaN(),
                                 Limits::infinity(),
                                 0,
                                 Limits::denorm_min(),
                                 Limits::min(),
                                 Limits::max(),
                                 1};
  const auto map = [table = Table(given)](auto& rng) {
    const auto x = table[rng.index() % 8];
    const Mask is_sound = (x >= 0) & (x <= 1);
    return std::array<Value<float>, 7>{
        rng.gamma(x),
        rng.beta(x, x),
        rng.student_t(x),
        rng.noncentral_chi_squared(0.5, x),
        select(is_sound, rng.poisson(x), -1),
        select(is_sound, rng.binomial(5, x), -1),
        select((x == 0) | (x == 1), rng.binomial(x, Value<float>(1)), -1)};
  };
  std::vector<std::vector<float>> draws;
  for (const auto& buffer : Transform<float, 1>{}(samples(160, Philox{7}), map))
    draws.push_back(buffer.to_vector());
  for (std::size_t i = 0; i < 160; ++i) {
    const float x = given[i % 8];
    CAPTURE(x);
    const auto on_host = replay<float>(Philox{7}, i, map);
    for (std::size_t law = 0; law < 7; ++law) CHECK(bits(draws[law][i]) == bits(on_host[law]));
    for (std::size_t law = 0; law < 2; ++law) CHECK(std::isnan(draws[law][i]) == (i % 8 < 4));
    CHECK(std::isnan(draws[2][i]) == !(x > 0));
    CHECK(std::isnan(draws[3][i]) == (i % 8 < 3));
    const bool bad = i % 8 < 3 || x == Limits::max();
    if (x != 1) CHECK(draws[4][i] == (bad ? -1 : 0));
    CHECK(draws[5][i] == (bad ? -1 : x == 1 ? 5 : 0));
    CHECK(draws[6][i] == (x == 0 || x == 1 ? x : -1));
  }
  for (const float x : given) {
    CAPTURE(x);
    const auto count = [&](auto draw) {
      return Max<float, 1>{}(zip(std::vector{x}, samples(1, Philox{7})), draw);
    };
    if (!(x >= 0 && x <= 1)) {
      CHECK_THROWS_AS(count([](auto m, auto& rng) { return rng.poisson(m); }), InvalidArgument);
      CHECK_THROWS_AS(count([](auto p, auto& rng) { return rng.binomial(5, p); }), InvalidArgument);
    }
    if (x != 0 && x != 1)
      CHECK_THROWS_AS(count([](auto n, auto& rng) { return rng.binomial(n, 1); }), InvalidArgument);
  }
  // A value that is still on the host is checked too.
  CHECK_THROWS_AS(
      Max<int>{}(samples(9, Philox{7}), [](auto& rng) { return rng.poisson(Value<float>(-1)); }),
      InvalidArgument);
}
