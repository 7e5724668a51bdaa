// Events that are rarer than a uniform variate can tell.
#include "support/test.hpp"

using namespace clfold;
using test::on_host;

namespace {

/// Its first word is the sample's number times `step`.
struct Ladder {
  std::uint32_t step;
  [[nodiscard]] auto start(const Value<std::uint64_t>& sample) const {
    return cast<std::uint32_t>(sample) * step;
  }
  static auto next(const Value<std::uint32_t>& state, const Value<std::uint64_t>& block) {
    return state + cast<std::uint32_t>(block);
  }
};

}  // namespace

TEST_CASE("bernoulli has its probability, in float too, however small that is") {
  // Evenly spread first words give the exact count.
  for (const double p : {0.0, 0.25, 0.3, 1.0}) {
    const auto event = [&](auto& rng) { return rng.bernoulli(p); };
    CHECK(Sum<float>{}(samples(4096, Ladder{1U << 20U}), event) == std::ceil(4096 * p));
  }
  // Where the first word is 0, as it is once in 2^32 times, 1e-12 is the chance 0.0043.
  const auto rare = [](auto& rng) { return rng.bernoulli(1e-12F + 0 * cast<float>(rng.index())); };
  const auto source = samples(1'000'000, Ladder{0});
  const float hits = Sum<float>{}(source, rare);
  const double expected = 1e-12 * 0x1p32 * 1e6;
  CHECK(std::fabs(hits - expected) < 4 * std::sqrt(expected));
  const auto few = samples(2000, Ladder{0});
  float replayed = 0;
  for (std::uint64_t i = 0; i < 2000; ++i)
    replayed += replay<float>(Ladder{0}, i, rare) ? 1.F : 0.F;
  CHECK(Sum<float>{}(few, rare) == replayed);
  CHECK(Sum<float>{on_host}(few, rare) == replayed);
}

TEST_CASE("it takes one word, in loops and mirror images too") {
  const auto after = [](auto& rng) { return (void)rng.bernoulli(0.5), rng.bits(); };
  const auto second = [](auto& rng) { return (void)rng.bits(), rng.bits(); };
  CHECK(replay<double>(Philox{1}, 5, after) == replay<double>(Philox{1}, 5, second));
  const auto heads = [](auto& rng) {
    return loop(10, 0, [&](auto, auto sum) { return sum + rng.bernoulli(0.5); });
  };
  const auto pairs = MonteCarlo<float>{on_host}(antithetic(samples(100, Philox{1})), heads);
  CHECK(pairs.mean == 5);
  CHECK(pairs.standard_error == 0);
  CHECK_THROWS_NAMING(InvalidArgument, "from 0 to 1, not 2",
                      replay<float>(Philox{1}, 0, [](auto& rng) { return rng.bernoulli(2); }));
}

TEST_CASE("a float uniform is not compared with a bound that it cannot resolve") {
  const auto source = samples(1000, Philox{1});
  const auto below = [](double p) { return [p](auto& rng) { return rng.uniform() < p; }; };
  CHECK_THROWS_NAMING(InvalidArgument, "rng.bernoulli", Sum<long>{}(source, below(1e-9)));
  CHECK_THROWS_NAMING(InvalidArgument, "rng.bernoulli", Sum<long>{}(source, below(1 - 1e-9)));
  CHECK(Sum<double>{on_host}(source, below(1e-9)) == 0);
  CHECK(Sum<float>{on_host}(source, below(1e-5)) == 0);
}
