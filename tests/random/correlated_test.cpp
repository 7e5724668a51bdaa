// Correlations whose size is known at run time, and correlated Brownian paths.
#include "support/arrangements.hpp"
#include "support/test.hpp"

using namespace clfold;
using test::on_host;

namespace {

double entry(std::size_t i, std::size_t j) {
  return std::pow(-0.7, static_cast<double>(i > j ? i - j : j - i));
}

std::vector<double> matrix_of(std::size_t size) {
  std::vector<double> matrix(size * size);
  for (std::size_t k = 0; k < size * size; ++k) matrix[k] = entry(k / size, k % size);
  return matrix;
}

template <std::size_t D, class T>
auto elements_of(const PrivateArray<T>& array) {
  return detail::array_of<D>([&](std::size_t i) { return array[i]; });
}

template <std::size_t D, class T, class Drawn>
void check_like_fixed_size() {
  const Correlation<D> fixed(matrix_of(D));
  const Correlation<> any(matrix_of(D));
  const auto into_array = [&](auto& rng) {
    PrivateArray<T> z(any.size());
    rng.normals(any, z);
    return elements_of<D>(z);
  };
  CHECK(replay<T, Drawn>(Philox{1}, 5, into_array) ==
        replay<T, Drawn>(Philox{1}, 5, [&](auto& rng) { return rng.normals(fixed); }));
}

}  // namespace

TEST_CASE("a correlation of any size draws what one of a fixed size does") {
  check_like_fixed_size<1, float, float>();
  check_like_fixed_size<4, double, double>();
  check_like_fixed_size<7, float, double>();
}

TEST_CASE("one program draws the normals of every size, inside a loop") {
  std::string first_source;
  for (const std::size_t size : {9U, 10U, 15U, 16U}) {
    const Correlation<> correlation(matrix_of(size));
    const auto map = [&](auto& rng) {
      PrivateArray<float> z(size);
      return loop(3, 0.F, [&](auto /*step*/, auto sum) {
        rng.normals(correlation, z);
        return sum + z[0] * z[1] + z[size - 1] * z[size - 3];
      });
    };
    const auto source = samples(20'000, Philox{2});
    const Estimate<float> found = MonteCarlo<float>{}(source, map);
    CHECK(std::fabs(found.mean - 3 * (-0.7 + 0.49)) < 4 * found.standard_error);
    CHECK(found.standard_error < 0.03);
    CHECK(MonteCarlo<float>{on_host}(source, map).mean == found.mean);
    CHECK(MonteCarlo<float, 1>{test::both_shapes[1]}(source, map).mean == found.mean);
    CHECK(Sum<float>{on_host}(samples(7, 8, Philox{2}), map) == replay<float>(Philox{2}, 7, map));
    const std::string text = Sum<float>{}.program(source, map).source;
    if (first_source.empty()) first_source = text;
    CHECK(text == first_source);
  }
}

TEST_CASE("correlated paths have the covariance of their matrix, and independent steps") {
  const Correlation<3> fixed(matrix_of(3));
  const Correlation<> any(matrix_of(3));
  for (const int count : {6, 345}) {  // The second is longer than a path keeps.
    CAPTURE(count);
    const auto products = [](const auto& first, const auto& last) {
      return std::array{first[0] * first[1], last[0] * last[2], last[2] * last[2],
                        first[1] * last[1]};
    };
    const auto by_fixed = [&](auto& rng) {
      const auto steps = rng.brownian(count, fixed);
      const auto first = steps[0];
      return products(first, steps[count - 1]);
    };
    const auto by_any = [&](auto& rng) {
      const auto steps = rng.brownian(count, any);
      PrivateArray<float> first(3);
      PrivateArray<float> last(3);
      steps.read(0, first);
      steps.read(count - 1, last);
      return products(first, last);
    };
    const float points = count == 6 ? 4096 : 256;
    const auto source = samples(points, Sobol{1});
    const auto sums = Sum<float>{on_host}(source, by_fixed);
    CHECK(Sum<float>{count == 6 ? Options{} : on_host}(source, by_any) == sums);
    const std::array expected{-0.7, 0.49, 1.0, 0.0};
    for (std::size_t i = 0; i < 4; ++i)
      CHECK(std::fabs(sums[i] / points - expected[i]) < 4 / std::sqrt(points));
    CHECK(replay<float>(Philox{1}, 3, by_any) == replay<float>(Philox{1}, 3, by_fixed));
  }
}

TEST_CASE("a gradient passes by correlated normals in a private array, in both modes") {
  const Correlation<> correlation(matrix_of(5));
  const auto map = [&](auto& rng, auto& p) {
    PrivateArray<double> z(5);
    const auto steps = rng.brownian(2, correlation);
    return loop(2, 0.0, [&](auto k, auto sum) {
      steps.read(k, z);
      loop(5, [&](auto i) { z.set(i, z[i] * p[i]); });
      return sum + z[0] * z[1];
    });
  };
  for (const std::size_t count : {5U, 20U}) {
    const auto found = MonteCarlo<double>{on_host}.gradient(samples(4000, Philox{1}),
                                                            std::vector(count, 3.0), map);
    CHECK(found.gradient[1].mean == doctest::Approx(found.value.mean / 3));
    CHECK(std::fabs(found.gradient[1].mean + 2 * 3 * 0.7) < 4 * found.gradient[1].standard_error);
  }
}

TEST_CASE("a correlation of any size refuses what does not fit") {
  const Correlation<> pair{{1, 0.5}, {0.5, 1}};
  CHECK_THROWS_NAMING(InvalidArgument, "has 3 numbers", Correlation<>{1, 0, 1});
  CHECK_THROWS_NAMING(InvalidArgument, "has 0 numbers", Correlation<>(std::vector<double>()));
  CHECK_THROWS_NAMING(InvalidArgument, "a row of 3", Correlation<>{{1, 0, 0}, {1}});
  CHECK_THROWS_NAMING(InvalidArgument, "semi-definite", Correlation<>{1, 2, 2, 1});
  CHECK_THROWS_NAMING(InvalidArgument, "at most 2048",
                      Correlation<>(std::vector<float>(2049UL * 2049)));
  const auto reading = [&](std::size_t size, int step) {
    return [&, size, step](auto& rng) {
      PrivateArray<float> z(size);
      rng.brownian(4, pair).read(rng.index() + step, z);
      return z[0];
    };
  };
  CHECK_THROWS_NAMING(InvalidArgument, "2 normals cannot fill a private array of 3",
                      replay<float>(Philox{1}, 0, reading(3, 0)));
  CHECK_THROWS_NAMING(InvalidArgument, "step 4 of a Brownian path of 4",
                      replay<float>(Philox{1}, 0, reading(2, 4)));
  CHECK_THROWS_NAMING(InvalidArgument, "element 1 reads step 4",
                      Sum<float>{on_host}(samples(2, Philox{1}), reading(2, 3)));
}
