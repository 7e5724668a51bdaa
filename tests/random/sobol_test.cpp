#include "support/test.hpp"

#include <boost/random/sobol.hpp>
#include <set>

using namespace clfold;

namespace {

/// Point `index` as Boost computes it. Boost starts at point 1.
std::vector<std::uint32_t> boost_point(std::size_t dimensions, std::uint32_t index) {
  boost::random::sobol_engine<std::uint32_t, 32> engine(dimensions);
  engine.seed(index - 1);
  std::vector<std::uint32_t> point(dimensions);
  for (std::uint32_t& word : point) word = engine();
  return point;
}

const auto three_words = [](auto& rng) { return std::array{rng.bits(), rng.bits(), rng.bits()}; };

/// A checksum of the first `dimensions` coordinates, drawn in a loop.
auto checksum(std::size_t dimensions) {
  return [=](auto& rng) {
    return loop(dimensions, 0U, [&](auto /*step*/, auto sum) { return sum * 31U + rng.bits(); });
  };
}

}  // namespace

TEST_CASE("unscrambled points are Boost's") {
  const auto words = Transform<std::uint32_t>{}(samples(5000, Sobol::unscrambled()), three_words);
  const std::array columns{words[0].to_vector(), words[1].to_vector(), words[2].to_vector()};
  boost::random::sobol_engine<std::uint32_t, 32> engine(3);
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < 5000; ++i) {
    for (const auto& column : columns) wrong += column[i] == (i == 0 ? 0 : engine()) ? 0U : 1U;
  }
  CHECK(wrong == 0);
}

TEST_CASE("every dimension and every bit of the index agrees with Boost") {
  for (const std::uint32_t index : {1U, 0x12345678U, 0xAAAAAAAAU, 0xFFFFFFFEU}) {
    std::uint32_t expected = 0;
    for (const std::uint32_t word : boost_point(Sobol::max_dimensions, index)) {
      expected = expected * 31 + word;
    }
    const auto map = checksum(Sobol::max_dimensions);
    CHECK(Sum<std::uint32_t, 4>{}(samples(index, index + 1, Sobol::unscrambled()), map) ==
          expected);
    CHECK(replay<float>(Sobol::unscrambled(), index, map) == expected);
  }
}

TEST_CASE("scrambling keeps a net, depends on the seed, and replays on the host") {
  const auto words = Transform<std::uint32_t>{}(samples(1024, Sobol{7}), three_words);
  const std::vector x = words[0].to_vector();
  const std::vector y = words[1].to_vector();
  // The first two dimensions put one of 2^10 points in each dyadic rectangle of area 2^-10.
  for (unsigned across = 0; across <= 10; ++across) {
    std::set<std::pair<std::uint64_t, std::uint64_t>> cells;
    for (std::size_t i = 0; i < x.size(); ++i) {
      cells.emplace(std::uint64_t{x[i]} >> (32 - across), std::uint64_t{y[i]} >> (22 + across));
    }
    CHECK(cells.size() == 1024);
  }
  CHECK(replay<float>(Sobol{7}, 777, three_words)[1] == y[777]);
  CHECK(replay<float>(Sobol{8}, 777, three_words)[1] != y[777]);
}

TEST_CASE("over seeds, the coordinates of one point are uniform and independent") {
  std::array<int, 8> octants{};
  for (std::uint64_t seed = 0; seed < 800; ++seed) {
    const auto point = replay<float>(Sobol{seed}, 5, three_words);
    ++octants[(point[0] >> 31U) + 2 * (point[1] >> 31U) + 4 * (point[2] >> 31U)];
  }
  for (const int count : octants) CHECK(std::abs(count - 100) < 40);
}

TEST_CASE("Monte Carlo on Sobol normals prices a call far closer than its standard error" *
          test::is_long) {
  const auto payoff = [](auto& rng) {
    const auto level =
        loop(4, 0.03, [&](auto /*step*/, auto sum) { return sum + 0.1 * rng.normal(); });
    return max(100 * exp(level) - 100, 0);
  };
  const auto price = MonteCarlo<double>{}(samples(1 << 16, Sobol{1}), payoff);
  CHECK(std::abs(price.mean - 10.986396449700798) < price.standard_error / 10);  // Black-Scholes.
  const MonteCarlo<double, 2> other{Options{.launch = {.shape = Shape::gpu}}};
  CHECK(other(samples(1 << 16, Sobol{1}), payoff).mean == price.mean);
}

TEST_CASE("too many dimensions or points are refused") {
  const Sum<std::uint32_t> sum;
  const auto source = samples(10, Sobol{});
  CHECK_THROWS_NAMING(InvalidArgument, "draws 3668", sum(source, checksum(3668)));
  CHECK_THROWS_NAMING(InvalidArgument, "3667 dimensions",
                      replay<float>(Sobol{}, 0, checksum(3668)));
  const auto nested = [](auto& rng) {
    const auto first = rng.bits();
    return loop(2, first, [&](auto /*step*/, auto total) { return total + checksum(1834)(rng); });
  };
  CHECK_THROWS_NAMING(InvalidArgument, "draws 3669", sum(source, nested));
  CHECK_THROWS_NAMING(InvalidArgument, "2^32 points", samples(Sobol::max_points + 1, Sobol{}));
  CHECK_THROWS_NAMING(InvalidArgument, "2^32 points", samples(5, Sobol::max_points + 1, Sobol{}));
}

TEST_CASE("a loop whose count only the device knows goes on with random words") {
  // The inner loops make 0 + 1 + ... + 99 = 4950 draws.
  const auto last_two = [](auto& rng) {
    const auto shift = [&](auto /*step*/, auto last) { return std::array{last[1], rng.uniform()}; };
    const auto last = loop(100, std::array{0.F, 0.F},
                           [&](auto count, auto state) { return loop(count, state, shift); });
    return last[0] * last[1];
  };
  const auto product = MonteCarlo<float>{}(samples(1000, Sobol{}), last_two);
  CHECK(std::abs(product.mean - 0.25) < 4 * product.standard_error);
}
