// Picks, directions and correlated normals.
#include "support/test.hpp"

#include "support/fit.hpp"

using namespace clfold;
using test::unlikely;

TEST_CASE("pick follows the weights, and never takes one of 0") {
  std::vector<double> many(1000);
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = static_cast<double>(i * i % 17);
  for (const std::vector<double>& weights :
       {many, {1, 0, 3}, {0, 1e-4, 1, 0}, {1e308, 1.5e308}, {5e-324, 1e-323}, {2, 2, 2, 2, 2}}) {
    const Discrete discrete{weights};
    const auto size = static_cast<double>(weights.size());
    const Counts counts = Histogram<float, 8>{}(
        samples(2'000'000, Philox{1}), [&](auto& rng) { return rng.pick(discrete); },
        Bins{std::ssize(weights), -0.5, size - 0.5});
    CHECK(counts.below + counts.above == 0);
    const double greatest = *std::max_element(weights.begin(), weights.end());
    double total = 0;
    for (const double weight : weights) total += weight / greatest;
    std::vector<double> chances;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      chances.push_back(weights[i] / greatest / total);
      if (weights[i] == 0) CHECK(counts.bins[i] == 0);
    }
    CHECK(test::fit({counts.bins.begin(), counts.bins.end()}, chances) > unlikely);
  }
  CHECK(replay<float>(Philox{1}, 0, [](auto& rng) { return rng.pick(Discrete{7}); }) == 0);
  CHECK(replay<float>(Philox{1}, 0, [](auto& rng) { return rng.pick(Discrete{{0, 0, 1}}); }) == 2);
}

TEST_CASE("weights that are no distribution are refused") {
  CHECK_THROWS_NAMING(InvalidArgument, "above 0", Discrete{std::vector<int>{}});
  CHECK_THROWS_NAMING(InvalidArgument, "above 0", Discrete{0, 0});
  CHECK_THROWS_NAMING(InvalidArgument, "weight 1 is -1", Discrete{1, -1});
  CHECK_THROWS_NAMING(InvalidArgument, "weight 0", Discrete{std::nan(""), 1});
  CHECK_THROWS_NAMING(InvalidArgument, "weight 0", Discrete{HUGE_VAL, 1});
}

TEST_CASE_TEMPLATE("directions are uniform, and normals have their correlations", T, float,
                   double) {
  const std::array<double, 9> matrix{1, 0.5, -0.3, 0.5, 1, 0.2, -0.3, 0.2, 1};
  constexpr std::size_t count = 60'000;
  const auto buffers = Transform<T, 2>{}(samples(count, Philox{2}), [&](auto& rng) {
    const auto [a] = rng.template direction<1>();
    const auto [b, c] = rng.template direction<2>();
    const auto [d, e, f] = rng.template direction<3>();
    const auto [g, h, i, j] = rng.template direction<4>();
    const auto [x, y, z] = rng.normals(Correlation<3>{matrix});
    return std::array{a, b, c, d, e, f, g, h, i, j, x, y, z};
  });
  std::vector<std::vector<T>> v;
  v.reserve(buffers.size());
  for (const auto& buffer : buffers) v.push_back(buffer.to_vector());
  const auto fit = [&](const std::function<double(std::size_t)>& to_uniform) {
    std::vector<double> counts(50);
    for (std::size_t i = 0; i < count; ++i)
      counts[std::min<std::size_t>(49, static_cast<std::size_t>(to_uniform(i) * 50))] += 1;
    return test::fit(counts, std::vector<double>(50, 0.02));
  };
  for (const auto& [first, size] : {std::pair{0U, 1U}, {1U, 2U}, {3U, 3U}, {6U, 4U}}) {
    double worst = 0;
    for (std::size_t i = 0; i < count; ++i) {
      double square = 0;
      for (std::size_t k = first; k < first + size; ++k) square += double{v[k][i]} * v[k][i];
      worst = std::max(worst, std::fabs(square - 1));
    }
    CHECK(worst < 8 * std::numeric_limits<T>::epsilon());
  }
  CHECK(std::fabs(std::accumulate(v[0].begin(), v[0].end(), 0.0)) < 4 * std::sqrt(count));
  for (const std::size_t k : {1U, 3U, 4U, 7U}) {
    CHECK(fit([&](std::size_t i) {
            return std::atan2(v[k][i], v[k + 1][i]) / (2 * std::numbers::pi) + 0.5;
          }) > unlikely);
  }
  // Archimedes: on the sphere, the height along any axis is uniform. In four dimensions, the
  // squared length in any plane is.
  CHECK(fit([&](std::size_t i) { return (v[5][i] + 1) / 2; }) > unlikely);
  CHECK(fit([&](std::size_t i) { return (v[3][i] + 2 * v[4][i] - 2 * v[5][i] + 3) / 6; }) >
        unlikely);
  CHECK(fit([&](std::size_t i) { return v[6][i] * v[6][i] + v[9][i] * v[9][i]; }) > unlikely);
  for (const std::array<double, 3>& w :
       {std::array{1., 0., 0.}, {0, 1, 0}, {0, 0, 1}, {1, -1, 0}, {1, 0, 1}, {0, 1, -1}}) {
    double variance = 0;
    for (std::size_t k = 0; k < 9; ++k) variance += w[k / 3] * matrix[k] * w[k % 3];
    CHECK(fit([&](std::size_t i) {
            const double sum = w[0] * v[10][i] + w[1] * v[11][i] + w[2] * v[12][i];
            return test::normal_below(sum / std::sqrt(variance));
          }) > unlikely);
  }
}

TEST_CASE("the factor is Cholesky's, for a singular matrix too") {
  const auto z = replay<double>(
      Philox{1}, 0, [](auto& rng) { return std::array{rng.normal(), rng.normal(), rng.normal()}; });
  const auto check = [&](const Correlation<3>& correlation, std::array<double, 3> expected) {
    const auto got =
        replay<double>(Philox{1}, 0, [&](auto& rng) { return rng.normals(correlation); });
    for (std::size_t i = 0; i < 3; ++i) CHECK(std::fabs(got[i] - expected[i]) < 1e-6);
  };
  check(Correlation<3>{{1, 0, 0, 0, 1, 0, 0, 0, 1}}, z);
  check(Correlation<3>{1, -1, 1, -1, 1, -1, 1, -1, 1}, {z[0], -z[0], z[0]});
  const std::array plane{z[0], 0.6 * z[0] + 0.8 * z[1], z[1]};
  check(Correlation<3>{{1, 0.6, 0}, {0.6, 1, 0.8}, {0, 0.8, 1}}, plane);
  check(
      Correlation<3>{std::vector<std::vector<float>>{{1, 0.6F, 0}, {0.6F, 1, 0.8F}, {0, 0.8F, 1}}},
      plane);

  // Twenty assets on two factors, which take more numbers than a kernel has arguments.
  std::array<std::array<double, 20>, 20> rows{};
  for (std::size_t i = 0; i < 400; ++i) {
    const std::size_t row = i / 20;
    rows[row][i % 20] = std::cos(0.01 * (static_cast<double>(row) - static_cast<double>(i % 20)));
  }
  const auto last = Transform<double, 1>{}(samples(1, Philox{1}), [&](auto& rng) {
    const auto all = rng.normals(Correlation<20>{rows});
    return std::accumulate(all.begin() + 1, all.end(), all[0]);
  });
  double expected = 0;
  for (int i = 0; i < 20; ++i) expected += std::cos(0.01 * i) * z[0] + std::sin(0.01 * i) * z[1];
  CHECK(std::fabs(last.to_vector()[0] - expected) < 1e-9);
}

TEST_CASE("a matrix that holds no correlations is refused") {
  const char* const indefinite = "not positive semi-definite";
  CHECK_THROWS_NAMING(InvalidArgument, indefinite, Correlation<2>{1, 1 + 1e-9, 1 + 1e-9, 1});
  CHECK_THROWS_NAMING(InvalidArgument, indefinite, Correlation<2>{1, 1e200, 1e200, 1});
  CHECK_THROWS_NAMING(InvalidArgument, indefinite,
                      Correlation<3>{1, .9, .9, .9, 1, -.9, .9, -.9, 1});
  // Every pivot is 0 or more here.
  CHECK_THROWS_NAMING(InvalidArgument, indefinite, Correlation<3>{1, 1, 1, 1, 1, 0, 1, 0, 1});
  CHECK_THROWS_NAMING(InvalidArgument, "symmetric", Correlation<2>{1, 0.5, 0.4, 1});
  CHECK_THROWS_NAMING(InvalidArgument, "finite", Correlation<2>{1, std::nan(""), std::nan(""), 1});
  CHECK_THROWS_NAMING(InvalidArgument, "diagonal", Correlation<2>{4, 0, 0, 1});
  CHECK_THROWS_NAMING(InvalidArgument, "needs 4 numbers, not 5", Correlation<2>{1, 0, 0, 1, 0});
  CHECK_THROWS_NAMING(InvalidArgument, "row of 3", Correlation<2>{{1, 0, 0}, {1}});
}

TEST_CASE("the mirror image of a direction is its opposite, and Sobol's origin has one") {
  const auto sums = Max<float, 1>{}(antithetic(samples(1000, Philox{1})), [](auto& rng) {
    const auto [x, y, z] = rng.template direction<3>();
    return x + 2 * y + 4 * z;
  });
  CHECK(sums < 1e-5);
  const auto point =
      replay<float>(Sobol::unscrambled(), 1, [](auto& rng) { return rng.template direction<4>(); });
  CHECK(point == std::array<float, 4>{1, 0, 0, 0});
}
