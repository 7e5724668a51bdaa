#include "support/test.hpp"

#include <boost/math/distributions/normal.hpp>

#include "support/arrangements.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::on_host;

namespace {

/// Where the weights are small whole multiples of a power of two, all its sums are exact.
template <class T>
class HostSort {
 public:
  HostSort(const std::vector<T>& values, const std::vector<T>& weights,
           std::optional<double> total = {})
      : count_(static_cast<long double>(values.size())), knows_total_(total.has_value()) {
    for (const std::uint64_t i : test::stable_order(values)) {
      if (weights[i] > 0) sorted_.emplace_back(values[i], weights[i]);
      sum_ += weights[i];
    }
    total_ = total ? *total : sum_;
  }

  [[nodiscard]] T quantile(double level) const {
    long double below = total_ - sum_;
    for (const auto& [value, weight] : sorted_) {
      below += weight;
      if (static_cast<double>(below / total_) >= level) return value;
    }
    return sorted_.back().first;
  }

  /// The mean and its error.
  [[nodiscard]] std::pair<double, double> shortfall(double level) const {
    const long double least = quantile(level);
    const long double tail = total_ * (1.0L - level);
    long double excess = 0;
    for (const auto& [value, weight] : sorted_) excess += weight * std::max(value - least, 0.0L);
    const auto centre = [&](T weight) {
      return knows_total_ ? excess / count_ : weight * excess / total_;
    };
    long double squares =
        (count_ - static_cast<long double>(sorted_.size())) * centre(0) * centre(0);
    for (const auto& [value, weight] : sorted_)
      squares += std::pow(weight * std::max(value - least, 0.0L) - centre(weight), 2);
    return {least + excess / tail, std::sqrt(squares * count_ / (count_ - 1)) / tail};
  }

 private:
  std::vector<std::pair<T, T>> sorted_;
  long double count_;
  bool knows_total_;
  long double sum_ = 0;
  long double total_ = 0;
};

template <class T>
std::vector<T> whole_weights(std::size_t count, int exponent = 0) {
  std::mt19937 random(3);
  std::vector<T> weights(count);
  for (T& weight : weights) weight = std::ldexp(static_cast<T>(random() % 7), exponent);
  weights[0] = std::ldexp(T{1}, exponent);
  return weights;
}

const std::vector<double> some_levels{0.99, 0, 0.5, 1};

template <class T>
void check_quantiles(const Quantiles<T>& find, std::size_t count,
                     const std::vector<double>& levels) {
  CAPTURE(count);
  const std::vector<T> weights = whole_weights<T>(count);
  for (const std::vector<T>& values : test::arrangements<T>(count)) {
    const HostSort<T> sorted(values, weights);
    const std::vector<T> found = find.weighted(zip(values, weights), levels);
    for (std::size_t i = 0; i < levels.size(); ++i) CHECK(found[i] == sorted.quantile(levels[i]));
  }
}

template <class T>
void check_shortfalls(std::size_t count, int exponent, T offset, double total_share) {
  CAPTURE(count);
  CAPTURE(exponent);
  std::mt19937 random(5);
  std::vector<T> values(count);
  for (T& value : values)
    value =
        offset + static_cast<T>(random() % 2 == 0 ? random() % 4 * 3000 : random() % 10'000) / 7;
  const std::vector<T> weights = whole_weights<T>(count, exponent);
  std::optional<double> total;
  if (total_share != 0) total = std::ldexp(3 * total_share * static_cast<double>(count), exponent);
  const HostSort<T> sorted(values, weights, total);
  const std::vector<double> levels{0.75, 0, 0.5, 0.5, 0.3125, 0.9375};
  const auto found = Quantiles<T>{on_host}.weighted_tail_means(zip(values, weights), levels, total);
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const auto [mean, error] = sorted.shortfall(levels[i]);
    CHECK(std::fabs(found[i].mean - mean) <= 2 * std::numeric_limits<T>::epsilon() * mean);
    CHECK(found[i].standard_error == doctest::Approx(error).epsilon(1e-5).scale(0));
  }
}

/// A standard normal loss, drawn around 4 with the likelihood ratio as its weight.
constexpr auto tilted_loss = [](auto& rng) {
  const auto loss = rng.normal() + 4;
  return std::tuple{loss, exp(8 - 4 * loss)};
};

}  // namespace

TEST_CASE("weighted quantiles are those of a sort") {
  check_quantiles(Quantiles<float>{}, 30'011, some_levels);
  for (const std::size_t count : {1U, 2U, 100U, 2'049U, 9'001U})
    check_quantiles(Quantiles<double>{on_host}, count, some_levels);
  std::vector<double> percentiles(101);
  for (std::size_t i = 0; i < percentiles.size(); ++i)
    percentiles[i] = static_cast<double>(i) / 100;
  for (const std::size_t count : {1'000U, 9'001U})
    check_quantiles(Quantiles<float>{on_host}, count, percentiles);
}

TEST_CASE("a share that equals a level reaches it, whatever the weights' unit") {
  for (const double weight : {1.0, 0.1, 1e-320, 1.7e308}) {
    for (const int hundredth : {1, 100}) {
      const auto map = [&](auto i) { return std::tuple{i + 1, weight}; };
      const Quantiles<double> find(on_host);
      const std::vector<double> expected{7.0 * hundredth, 50.0 * hundredth, 57.0 * hundredth};
      CHECK(find.weighted(indices(100 * hundredth), map, {0.07, 0.5, 0.57}) == expected);
      CHECK(find.weighted_tail_means(indices(100 * hundredth), map, {0.57})[0].mean ==
            doctest::Approx(78.5 * hundredth + 0.5).epsilon(1e-15));
    }
  }
}

TEST_CASE("weights that a rounded sum would lose still count") {
  const auto map = [](auto i) {
    return std::tuple{i, select(i == 0, 0x1p40F, select(i == 9000, 0x1p-120F, 1.F))};
  };
  const double level = (0x1p40 + 1234) / (0x1p40 + 8999);
  CHECK(Quantiles<float>{on_host}.weighted(indices(9001), map, {level, 1}) ==
        std::vector{1234.F, 9000.F});
}

TEST_CASE("weighted shortfalls and their errors are those of a sort") {
  for (const double total_share : {0.0, 1.25, 0.75}) {
    check_shortfalls<float>(500, 0, 0, total_share);
    check_shortfalls<float>(9'000, 120, 1e6F, total_share);
    check_shortfalls<float>(9'000, -140, 0, total_share);
    check_shortfalls<double>(9'000, 900, 1e9, total_share);
  }
}

TEST_CASE("importance sampling finds a far tail, with an honest error") {
  const boost::math::normal normal;
  const double level = 1 - 1e-5;
  const double threshold = quantile(normal, level);
  const double shortfall = pdf(normal, threshold) / (1 - level);
  const Quantiles<double> find(on_host);
  constexpr int count = 2'000;
  constexpr unsigned runs = 60;
  double squares = 0;
  for (unsigned seed = 0; seed < runs; ++seed) {
    const auto found =
        find.weighted_tail_means(samples(count, Philox{seed}), tilted_loss, {level}, count)[0];
    CHECK(found.standard_error < 0.02);
    squares += std::pow((found.mean - shortfall) / found.standard_error, 2);
  }
  CHECK(std::sqrt(squares / runs) == doctest::Approx(1).epsilon(0.3).scale(0));
  CHECK(find.weighted(samples(100'000, Philox{1}), tilted_loss, {level}, 100'000)[0] ==
        doctest::Approx(threshold).epsilon(1e-3));
}

TEST_CASE("weighted results have the same bits on every width, shape and device count") {
  const auto source = samples(50'001, Philox{7});
  const auto map = [](auto& rng) {
    const auto loss = test::uneven_walk(rng);
    return std::tuple{loss, floor(rng.uniform() * 1024) / 64};
  };
  const std::vector<double> levels{0.3, 0.999};
  const auto bits_of = [&](const auto& find) {
    std::vector<std::uint64_t> all;
    for (const auto& tail : find.weighted_tail_means(source, map, levels))
      all.insert(all.end(), {test::bits(tail.mean), test::bits(tail.standard_error)});
    return all;
  };
  const auto expected = bits_of(Quantiles<float>{on_host});
  CHECK(bits_of(Quantiles<float, 2>{test::both_shapes[1]}) == expected);
  if (test::may_share_floats())
    CHECK(bits_of(Quantiles<float>{test::twins(2), on_host}) == expected);

  const auto [values, weights] = Transform<float>{device("host")}(source, map);
  const HostSort<float> sorted(values.to_vector(), weights.to_vector());
  CHECK(Quantiles<float>{on_host}.weighted(source, map, levels) ==
        std::vector{sorted.quantile(0.3), sorted.quantile(0.999)});
  CHECK(std::bit_cast<float>(static_cast<std::uint32_t>(expected[0])) ==
        doctest::Approx(sorted.shortfall(0.3).first).epsilon(1e-7));
}

TEST_CASE("a NaN spoils weighted results unless it weighs nothing, and infinities are values") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Quantiles<float> find(on_host);
  for (const std::size_t count : {10U, 9'000U}) {
    std::vector<float> values(count, 2);
    std::vector<float> weights(count, 1);
    values[3] = std::nanf("");
    CHECK(std::isnan(find.weighted(zip(values, weights), {0.1})[0]));
    CHECK(std::isnan(find.weighted_tail_means(zip(values, weights), {0.1})[0].mean));
    weights[3] = 0;
    CHECK(find.weighted(zip(values, weights), {1})[0] == 2);
    const Estimate<float> flat = find.weighted_tail_means(zip(values, weights), {0.5})[0];
    CHECK(flat.mean == 2);
    CHECK(std::isnan(flat.standard_error));
    values[4] = -infinity;
    CHECK(find.weighted_tail_means(zip(values, weights), {0})[0].mean == -infinity);
    values[5] = infinity;
    CHECK(find.weighted(zip(values, weights), {0, 1}) == std::vector{-infinity, infinity});
    CHECK(find.weighted_tail_means(zip(values, weights), {0.5})[0].mean == infinity);
  }
}

TEST_CASE("bad weights are refused") {
  const Quantiles<float> find;
  const auto all_alike = [](auto x) { return std::tuple{x, -1}; };
  CHECK_THROWS_NAMING(InvalidArgument, "weight -1",
                      find.weighted(std::vector{1.F}, all_alike, {0}));
  for (const std::size_t count : {10U, 30'011U}) {
    const std::vector<float> values(count, 2);
    std::vector<float> weights(count, 0);
    const auto ask = [&](std::optional<double> total = {}) {
      return find.weighted(zip(values, weights), some_levels, total);
    };
    CHECK_THROWS_NAMING(InvalidArgument, "all are 0", ask());
    weights[7] = -0.5;
    CHECK_THROWS_NAMING(InvalidArgument, "element 7 gives the weight -0.5", ask());
    for (const float bad : {std::nanf(""), std::numeric_limits<float>::infinity()}) {
      weights[7] = bad;
      CHECK_THROWS_NAMING(InvalidArgument, "must be finite and not negative", ask());
    }
    weights[7] = 1;
    CHECK_THROWS_NAMING(InvalidArgument, "total weight must be positive", ask(0));
    CHECK_THROWS_NAMING(InvalidArgument, "from 0 to 1", find.weighted(zip(values, weights), {2}));
  }
}
