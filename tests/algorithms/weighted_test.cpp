#include "support/test.hpp"

#include <boost/histogram/accumulators/weighted_sum.hpp>
#include <boost/histogram/axis/regular.hpp>
#include <boost/histogram/axis/variable.hpp>
#include <boost/histogram/make_histogram.hpp>

using namespace clfold;
namespace peer = boost::histogram;

TEST_CASE("weights on even, uneven and logarithmic axes are those of Boost.Histogram" *
          test::is_long) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  const std::vector<double> uneven{-2, -0.5, 0, 0.125, 3};
  auto expected = peer::make_weighted_histogram(
      peer::axis::regular<>(4, -2, 2), peer::axis::variable<>(uneven),
      peer::axis::regular<double, peer::axis::transform::log>(6, 1e-2, 1e4));
  // Short weights keep the peer's sums exact.
  std::array<std::vector<float>, 4> data;
  for (int i = 0; i < 5000; ++i) {
    const std::array point{normal(random), normal(random), std::exp(3 * normal(random)),
                           std::round(normal(random) * 1024) / 64};
    for (std::size_t k = 0; k < 4; ++k) data[k].push_back(point[k]);
    expected(point[0], point[1], point[2], peer::weight(point[3]));
  }
  const Edges decades = Edges::logarithmic(6, 1e-2, 1e4);
  CHECK(decades.values() == std::vector{1e-2, 1e-1, 1e0, 1e1, 1e2, 1e3, 1e4});
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Histogram<float> histogram{Options{.launch = {.shape = shape}}};
    const auto found = histogram.weighted(zip(data[0], data[1], data[2], data[3]), Bins{4, -2, 2},
                                          Edges{uneven}, decades);
    std::vector<float> sums;
    std::vector<float> squares;
    for (int bin = 0; bin < 4 * 4 * 6; ++bin) {
      const auto& cell = expected.at(bin / 24, bin / 6 % 4, bin % 6);
      sums.push_back(static_cast<float>(cell.value()));
      squares.push_back(static_cast<float>(cell.variance()));
    }
    CHECK(found.sums == sums);
    CHECK(found.squares == squares);
    CHECK(found.further_edges[0] == uneven);
    CHECK(std::accumulate(found.bins.begin(), found.bins.end(), found.below + found.above) == 5000);
    const Counts counts =
        histogram(zip(data[0], data[1], data[2]), Bins{4, -2, 2}, Edges{uneven}, decades);
    CHECK(counts.bins == found.bins);
    CHECK(counts.below == found.below);
    CHECK(counts.above == found.above);
  }
}

TEST_CASE("squares are exact before their sum is rounded, and what misses is told apart") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const double inf = std::numeric_limits<double>::infinity();
  const double odd = 1 + 0x1p-27;
  const std::vector<double> x{0, 0, 0, 1, inf, -1, nan, 0.5, 0.5, 0.5, 0.5};
  const std::vector<double> weights{odd, -odd,     odd,      2,        3,       4,
                                    5,   0x1p-538, 0x1p-538, 0x1p-538, 0x1p-538};
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const auto found = Histogram<double>{Options{.launch = {.shape = shape}}}.weighted(
        zip(x, weights), Edges{0, 0.5, 1, inf});
    CHECK(found.sums == std::vector{odd, 0x1p-536, 5.0});
    CHECK(found.squares == std::vector{3 + 3 * 0x1p-26, 0x1p-1074, 13.0});
    CHECK(found.bins == std::vector<std::uint64_t>{3, 4, 2});
    CHECK(std::array{found.sum_below, found.sum_above, found.sum_nan} == std::array{4.0, 0.0, 5.0});
    // Rounded one by one, these squares would have another sum.
    const std::vector<double> more(9, 1 + 3 * 0x1p-27);
    CHECK(Histogram<double>{Options{.launch = {.shape = shape}}}
              .weighted(zip(more, more), Edges{0, 0.5, 1, inf})
              .squares[2] == std::fma(9 * more[0], more[0], 0));
  }
}

TEST_CASE("four axes may have more bins than one, and bad axes are refused") {
  const Bins axis{46, 0, 46};
  const Counts counts = Histogram<float>{}(
      indices(47), [](auto i) { return std::tuple{i, 0, 1, 45}; }, axis, axis, axis, axis);
  CHECK(counts.bins[3 * 46 * 46 * 46 + 46 + 45] == 1);
  CHECK(counts.bins[45 * 46 * 46 * 46 + 46 + 45] == 2);
  CHECK(Edges::logarithmic(40, 1, 0x1p40).values()[33] == 0x1p33);

  const std::vector<float> x{1};
  const Histogram<float> histogram;
  CHECK_THROWS_NAMING(InvalidArgument, "edge 1 is 2", histogram(x, Edges{0, 2, 2}));
  CHECK_THROWS_NAMING(InvalidArgument, "not 1", histogram(x, Edges{0}));
  CHECK_THROWS_NAMING(InvalidArgument, "above 0", Edges::logarithmic(3, 0, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "2^27", histogram(zip(x, x), Bins{20000}, Bins{20000}));
}
