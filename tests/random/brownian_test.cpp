#include "support/test.hpp"

using namespace clfold;

namespace {

/// The steps of one sample, on the host.
template <class G, class Steps>
std::vector<double> path_of(const G& generator, std::uint64_t sample, const Steps& given) {
  std::vector<double> path;
  replay<double>(generator, sample, [&](auto& rng) {
    const auto steps = rng.brownian(given);
    for (std::size_t k = 0; k < steps.size(); ++k) path.push_back(detail::number_of(steps[k]));
    return 0;
  });
  return path;
}

template <class G>
std::vector<double> normals_of(const G& generator, std::uint64_t sample, std::size_t count) {
  std::vector<double> normals;
  replay<double>(generator, sample, [&](auto& rng) {
    while (normals.size() < count) normals.push_back(detail::number_of(rng.normal()));
    return 0;
  });
  return normals;
}

double squares(const std::vector<double>& x) {
  return std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
}

}  // namespace

TEST_CASE("the first coordinate is the path's end and the second its middle, at uneven times too") {
  const std::vector times{0.01, 0.02, 0.05, 0.1, 1.1, 1.9, 2.0};
  const std::vector steps = path_of(Sobol{1}, 5, times);
  const std::vector z = normals_of(Sobol{1}, 5, times.size());
  std::vector<double> w;
  w.reserve(times.size());
  for (std::size_t k = 0; k < times.size(); ++k)
    w.push_back((k == 0 ? 0 : w.back()) +
                std::sqrt(times[k] - (k == 0 ? 0 : times[k - 1])) * steps[k]);
  CHECK(w[6] == doctest::Approx(std::sqrt(2) * z[0]));
  CHECK(w[4] == doctest::Approx(1.1 / 2 * w[6] + std::sqrt(1.1 * 0.9 / 2) * z[1]));
  for (const std::size_t count : {1U, 2U, 7U, 252U, 1024U}) {
    const std::vector path = path_of(Sobol{1}, 5, count);
    CHECK(squares(path) == doctest::Approx(squares(normals_of(Sobol{1}, 5, count))));
    CHECK(std::accumulate(path.begin(), path.end(), 0.0) ==
          doctest::Approx(std::sqrt(count) * z[0]));
  }
  CHECK(path_of(Philox{1}, 5, 252) == normals_of(Philox{1}, 5, 252));
}

TEST_CASE_TEMPLATE("steps and factors are independent standard normals, in a path of any length" *
                       test::is_long,
                   G, Sobol, Philox) {
  const auto moments = [](int count) {
    return [count](auto& rng) {
      const auto steps = rng.template brownian<2>(count);
      const auto sums = loop(count, std::array{0.F, 0.F, 0.F, 0.F, 0.F}, [&](auto k, auto state) {
        const auto [a, b] = steps[k];
        return std::array{state[0] + a, state[1] + a * a, state[2] + a * b, state[3] + b * state[4],
                          b};
      });
      const auto n = static_cast<float>(count);
      return std::array{sums[0] * sums[0] / n - 1, sums[1] / n - 1, sums[2], sums[3], sums[0]};
    };
  };
  for (const int count : {300, 5001}) {
    for (const Estimate<float>& estimate : MonteCarlo<float>{}(samples(512, G{1}), moments(count)))
      CHECK(std::abs(estimate.mean) < 4 * estimate.standard_error);
  }
  const auto odd = [&](auto& rng) { return moments(5001)(rng)[4]; };
  CHECK(Max<float>{}(samples(3, 4, G{1}), odd) == replay<float>(G{1}, 3, odd));
  const auto size = [&](int count) {
    return MonteCarlo<float>{}.program(samples(1, G{}), moments(count)).source.size();
  };
  CHECK(size(1'000'000) == size(5001));
}

TEST_CASE("a mirror image has the opposite steps, inside a loop and a branch too" * test::is_long) {
  const auto nested = [](auto& rng) {
    return loop(2, 0.F, [&](auto turn, auto sum) {
      return sum + branch(
                       rng.index() % 2 == 0, [&] { return rng.brownian(3000)[turn + 2001]; },
                       [&] { return rng.brownian(5)[rng.index() % 5]; });
    });
  };
  CHECK(Max<float>{}(antithetic(samples(64, Sobol{1})), nested) == 0);
  const std::vector<float> values = Transform<float>{}(samples(4, Mwc{1}), nested).to_vector();
  for (std::uint64_t i = 0; i < 4; ++i) CHECK(values[i] == replay<float>(Mwc{1}, i, nested));
}

TEST_CASE("a path needs steps, and times that rise") {
  CHECK_THROWS_NAMING(InvalidArgument, "1 to 2^30 steps", path_of(Sobol{}, 0, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "not -3", path_of(Sobol{}, 0, -3));
  CHECK_THROWS_NAMING(InvalidArgument, "time 0 is 0", path_of(Sobol{}, 0, std::array{0.0, 1.0}));
  CHECK_THROWS_NAMING(InvalidArgument, "time 1", path_of(Philox{}, 0, std::array{1.0, 1.0}));
}
