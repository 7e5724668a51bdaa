// Many results from one simulation.
#include "support/test.hpp"

#include "support/estimates.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::check_same;

namespace {

/// A walk that stops at a barrier: its place, whether it stopped, and its steps.
constexpr auto path = [](auto& rng) {
  const auto [place, steps] = loop_while(
      20, std::tuple{0.F, 0}, [](auto state) { return std::get<0>(state) < 3; },
      [&](auto /*step*/, auto state) {
        return std::tuple{std::get<0>(state) + rng.normal(), std::get<1>(state) + 1};
      });
  return std::tuple{place, place >= 3, steps, 0.5};
};

const Table<float>& strikes() {
  static const Table<float> table(std::vector{-4.F, -1.F, 0.F, 0.5F, 3.F, 1000.F});
  return table;
}

constexpr auto payoff = [](const auto& end, auto k) {
  const auto& [place, stopped, steps, share] = end;
  return max(place - strikes()[min(k, 5)], 0) * select(stopped, share, cast<float>(steps));
};

auto single(std::uint64_t k) {
  return [k](auto& rng) { return payoff(path(rng), Value<std::uint64_t>(k)); };
}

}  // namespace

TEST_CASE("each result of a sweep has the bits of its own run, from one program" * test::is_long) {
  const auto source = antithetic(samples(300'001, Philox{1}));
  for (const Launch launch :
       {Launch{.shape = Shape::cpu, .width = 8}, Launch{.shape = Shape::gpu}}) {
    const MonteCarlo<float> estimator{Options{.launch = launch}};
    const std::uint64_t built = device().programs_built();
    const std::vector<Estimate<float>> few = estimator.sweep(source, 6, path, payoff);
    const auto many = estimator.sweep(antithetic(samples(100, Philox{1})), 5000, path, payoff);
    CHECK(device().programs_built() == built + 1);
    REQUIRE(few.size() == 6);
    REQUIRE(many.size() == 5000);
    for (std::uint64_t k = 0; k < 6; ++k)
      check_same(few[k], MonteCarlo<float, 2>{}(source, single(k)));
    check_same(many[4], MonteCarlo<float, 2>{}(antithetic(samples(100, Philox{1})), single(4)));
    CHECK(many.back().mean == 0);
  }
}

TEST_CASE("every reducer sweeps") {
  std::vector<std::uint8_t> values(1001);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::uint8_t>(i * i);
  const auto both = [](auto x, auto i) { return std::pair{x, i}; };
  const auto term = [](const auto& end, auto k) { return (end.first * k + end.second - 7) * 0.5; };
  const auto source = zip(values, indices(values.size()));
  const auto sums = ExactSum<double, 4>{}.sweep(source, 3, both, term);
  const auto peaks = ArgMax<double, 4>{}.sweep(source, 3, both, [&](const auto& end, auto k) {
    return std::array{term(end, k), -term(end, k)};
  });
  const auto counts = Histogram<double, 4>{}.sweep(source, 3, both, term, Bins{2, 0, 400});
  for (std::size_t k = 0; k < 3; ++k) {
    std::vector<double> terms;
    terms.reserve(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      terms.push_back((static_cast<double>(values[i] * k + i) - 7) / 2);
    CHECK(sums.at(k) == std::accumulate(terms.begin(), terms.end(), 0.0));
    CHECK(peaks.at(k)[0].value == std::ranges::max(terms));
    CHECK(peaks.at(k)[1].value == -std::ranges::min(terms));
    CHECK(counts.at(k).above == std::ranges::count_if(terms, [](double x) { return x > 400; }));
    CHECK(counts.at(k).below == std::ranges::count_if(terms, [](double x) { return x < 0; }));
  }
  CHECK(ExactSum<double, 4>{}.sweep(source, 0, both, term).empty());
  const auto constant_path = [](auto /*i*/) { return 2; };
  const auto product = [](int two, auto k) { return two * k; };
  CHECK(Sum<int, 2>{}.sweep(indices(0), 2, constant_path, product) == std::vector{0, 0});
  CHECK(Sum<int, 2>{}.sweep(indices(5), 2, constant_path, product) == std::vector{0, 10});
  CHECK_THROWS_NAMING(InvalidArgument, "at most 100000",
                      Sum<int>{}.sweep(indices(5), 1e6, constant_path, product));
}

TEST_CASE("with a least count, a worthless strike does not hold up the others; nor does resuming" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  const auto source = samples(1e9, Threefry{2});
  const test::Scratch folder;
  const Checkpoint file(folder.path("run"));
  const auto whole =
      MonteCarlo<float, 2>{}.sweep(source, 6, path, payoff, Tolerance{0.02}, LeastCount{10'000});
  const auto part = MonteCarlo<float, 2>{Options{.checkpoint = file}}.sweep(
      source, 6, path, payoff, Tolerance{100}, LeastCount{10'000});
  CHECK(part[0].count == 16384);
  Report report;
  const auto resumed =
      MonteCarlo<float, 2>{test::twins(2), {.report = &report, .checkpoint = file}}.sweep(
          source, 6, path, payoff, Tolerance{0.02}, LeastCount{10'000});
  CHECK(report.resumed == 16384);
  CHECK(whole[0].count < 1U << 24U);
  CHECK(whole[5].stopped_by == StoppedBy::tolerance);
  for (std::size_t k = 0; k < 6; ++k) check_same(resumed[k], whole[k]);
}
