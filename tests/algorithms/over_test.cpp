// Reductions inside a map, against the canonical order as plain loops.
#include <complex>

#include "support/arrangements.hpp"
#include "support/order.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::bits;

namespace {

const Device on_host = device("host");

/// Calls `check(transform)` for teams and single work-items, in both shapes, and on the host. With
/// few elements, the automatic width gives teams.
template <class T, class Check>
void in_each_form(const Check& check) {
  for (const Options& shape : test::both_shapes) check(Transform<T>{shape});
  check(Transform<T, 16>{test::both_shapes[0]});
  check(Transform<T, 1>{test::both_shapes[1]});
  check(Transform<T>{on_host});
}

template <class T>
std::vector<std::uint64_t> bits_of(const std::vector<T>& values) {
  std::vector<std::uint64_t> all(values.size());
  std::ranges::transform(values, all.begin(), bits<T>);
  return all;
}

template <class Merge = std::plus<float>>
float folded(const std::vector<float>& data, std::size_t first, std::size_t count,
             Merge merge = {}) {
  const auto part = std::span(data).subspan(first, count);
  return test::canonical(std::vector(part.begin(), part.end()), merge);
}

/// Shows any change in the order of its operands.
struct Lopsided {
  float factor = 0.5F;
  [[nodiscard]] auto merge(auto a, auto b) const { return a * factor + b; }
  static auto finish(auto state, auto count) { return state + static_cast<decltype(state)>(count); }
};

}  // namespace

TEST_CASE("a sum has the canonical order at every count") {
  const std::vector<float> data = test::order_data<float>(70'000);
  const Table table(data);
  in_each_form<float>([&](const auto& transform) {
    for (const std::size_t count :
         {1U, 2U, 7U, 32U, 33U, 255U, 256U, 257U, 1000U, 4097U, 65'537U}) {
      CAPTURE(count);
      const auto sums = transform(indices(3), [&](auto i) {
                          return Sum<float>::over(count, [&](auto j) { return table[i + j]; });
                        }).to_vector();
      for (std::size_t i = 0; i < 3; ++i) CHECK(bits(sums[i]) == bits(folded(data, i, count)));
    }
  });
}

TEST_CASE("few elements get teams, and many or a named width do not") {
  const auto map = [](auto i) {
    return Sum<float>::over(1000, [&](auto j) { return sqrt(cast<float>(i + j)); });
  };
  const auto has_teams = [](const ProgramText& text) {
    return text.source.find("by_teams") != std::string::npos;
  };
  if (device().is_host()) return;
  CHECK(has_teams(Sum<float>{}.program(indices(3), map)));
  CHECK(!has_teams(Sum<float>{}.program(indices(1e7), map)));
  CHECK(!has_teams(Sum<float, 8>{}.program(indices(3), map)));
}

TEST_CASE("each element has its own count, and an operation its own order") {
  const std::vector<float> data = test::order_data<float>(3000);
  const Table table(data);
  const std::vector<int> counts{900, 1, 33, 2, 2999, 31, 64, 512, 5};
  const auto map = [&](auto count) {
    return Reduce<float, auto_width, Lopsided>::over(count, [&](auto j) { return table[j]; },
                                                     {0.25F});
  };
  std::vector<float> expected;
  for (const int count : counts) {
    const auto merge = [](float a, float b) { return a * 0.25F + b; };
    expected.push_back(folded(data, 0, static_cast<std::size_t>(count), merge) +
                       static_cast<float>(count));
    CHECK(bits(replay(map, count)) == bits(expected.back()));
  }
  in_each_form<float>([&](const auto& transform) {
    CHECK(bits_of(transform(counts, map).to_vector()) == bits_of(expected));
  });
  // So many elements lie side by side on the host too.
  const Table all(counts);
  const auto many =
      Transform<float>{on_host}(indices(45), [&](auto i) { return map(all[i % 9]); }).to_vector();
  CHECK(bits_of(std::vector(many.end() - 9, many.end())) == bits_of(expected));
}

TEST_CASE("every operation gives what its call gives") {
  const auto term = [](auto j) { return cast<double>(j * 7919 % 1009) / 256 - 1.5; };
  const auto pair = [&](auto j) { return std::pair{term(j), term(j + 1)}; };
  const auto turn = [&](auto j) { return ComplexValue{cos(term(j)), sin(term(j))}; };
  using Both = Reduce<double, auto_width, op::All<op::Max, op::CompensatedSum>>;
  using LogSumExp = Reduce<double, auto_width, op::LogSumExp>;
  constexpr int n = 777;
  const auto map = [&](auto /*i*/) {
    const auto least = ArgMin<double>::over(n, term);
    const auto moments = Moments<double>::over(n, term);
    const auto [greatest, sum] = Both::over(n, term);
    const auto product = Product<double>::over(n, turn);
    return std::tuple{least.value,
                      least.index,
                      moments.mean,
                      moments.variance,
                      greatest,
                      sum,
                      product.im,
                      Dot<double>::over(n, pair),
                      Sum<double>::over(n, pair)[1],
                      LogSumExp::over(n, term),
                      Sum<int>::over(n, [](auto j) { return 400 - j; })};
  };
  const auto least = ArgMin<double>{on_host}(indices(n), term);
  const auto moments = Moments<double>{on_host}(indices(n), term);
  const auto [greatest, sum] = Both{on_host}(indices(n), term);
  const std::array expected{least.value,
                            static_cast<double>(least.index),
                            moments.mean,
                            moments.variance,
                            greatest,
                            sum,
                            Product<double>{on_host}(indices(n), turn).imag(),
                            Dot<double>{on_host}(indices(n), pair),
                            Sum<double>{on_host}(indices(n), pair)[1],
                            LogSumExp{on_host}(indices(n), term),
                            400. * n - n * (n - 1) / 2.};
  CHECK(Sum<double>{}(indices(1), map) == expected);
  CHECK(Sum<double>{on_host}(indices(1), map) == expected);
  const auto correlation = [&](auto /*i*/) {
    return Covariance<double>::over(n, pair).correlation;
  };
  CHECK(Sum<double>{on_host}(indices(1), correlation) ==
        Covariance<double>{on_host}(indices(n), pair).correlation);
  CHECK(std::get<9>(replay(map, 0)) == expected[9]);
}

TEST_CASE("sums nest, and stand in loops and branches") {
  const std::vector<float> data = test::order_data<float>(400);
  const Table table(data);
  const auto map = [&](auto i) {
    PrivateArray<float> weights(20, 1.F);
    return loop(3, 0.F, [&](auto step, auto total) {
      weights.set(step, 2.F);
      const auto triangle = [&] {
        return Sum<float>::over(100 + step, [&](auto j) {
          return weights[j % 20] * Sum<float>::over(j + 1, [&](auto k) { return table[i + k]; });
        });
      };
      return total + branch((i + step) % 2 == 0, triangle, [] { return 1.F; });
    });
  };
  std::vector<float> expected(5);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    for (std::size_t step = 0; step < 3; ++step) {
      std::vector<float> terms(100 + step);
      for (std::size_t j = 0; j < terms.size(); ++j)
        terms[j] = (j % 20 <= step ? 2.F : 1.F) * folded(data, i, j + 1);
      expected[i] += (i + step) % 2 == 0 ? test::canonical(terms) : 1.F;
    }
  }
  CHECK(bits(replay(map, 4)) == bits(expected[4]));
  CHECK(bits_of(Transform<float>{}(indices(5), map).to_vector()) == bits_of(expected));
  CHECK(bits_of(Transform<float, 16>{}(indices(5), map).to_vector()) == bits_of(expected));
  for (const int count : {5, 40})
    CHECK(bits_of(Transform<float>{on_host}(indices(count), map).slice(0, 5).to_vector()) ==
          bits_of(expected));
}

TEST_CASE_TEMPLATE("terms draw, each from a stream of its own", G, Philox, Mwc) {
  const auto map = [](auto& rng) {
    const auto before = rng.normal();
    const auto walks = loop(2, 0.F, [&](auto /*step*/, auto total) {
      return total + Sum<float>::over(
                         300, [&](auto /*j*/) { return test::uneven_walk(rng) + rng.normal(); });
    });
    return before + walks + rng.normal();
  };
  const auto source = samples(3, G{7});
  std::vector<float> expected(3);
  for (std::size_t i = 0; i < 3; ++i) expected[i] = replay<float>(G{7}, i, map);
  CHECK(bits_of(Transform<float>{}(source, map).to_vector()) == bits_of(expected));
  CHECK(bits_of(Transform<float>{on_host}(source, map).to_vector()) == bits_of(expected));

  // Independent normals: the variances add, within an `over`, between two, and in a nest.
  const auto sums = [](auto& rng) {
    const auto normal = [&](auto /*j*/) { return rng.normal(); };
    const auto first = Sum<float>::over(40, normal);
    return first + Sum<float>::over(6, [&](auto /*j*/) {
             const auto inner = Sum<float>::over(5, normal);
             return inner + Sum<float>::over(5, normal);
           });
  };
  const auto moments = Moments<float>{on_host}(samples(8'000, G{1}), sums);
  CHECK(std::abs(moments.mean) < 4 * std::sqrt(100 / 8'000.));
  CHECK(moments.variance == doctest::Approx(100).epsilon(0.06));
  CHECK(moments.mean != Moments<float>{on_host}(samples(8'000, G{2}), sums).mean);
}

TEST_CASE("four terms share a block for their first word, and all words are independent") {
  static constexpr int terms = 700;
  const auto map = [](auto& rng) {
    return Sum<float>::over(terms, [&](auto j) {
      const auto add = [&](auto /*step*/, auto sum) { return sum + rng.uniform(); };
      const auto in_loops = loop(2, loop(j % 2, 0.F, add), add);
      return in_loops + rng.uniform() * cast<float>(j);
    });
  };
  const auto picks = [](auto& rng) {
    // Nearly half of the words are rejected.
    return Sum<float>::over(terms, [&](auto j) { return cast<float>(rng.below(0x80000001) ^ j); });
  };
  const auto source = samples(3, Philox{7});
  const auto replayed = [](const auto& body) {
    std::vector<float> values(3);
    for (std::size_t i = 0; i < 3; ++i) values[i] = replay<float>(Philox{7}, i, body);
    return bits_of(values);
  };
  CHECK(bits_of(Transform<float>{}(source, map).to_vector()) == replayed(map));
  in_each_form<float>([&](const auto& transform) {
    CHECK(bits_of(transform(source, picks).to_vector()) == replayed(picks));
  });

  // Each uniform adds a variance of 1 / 12. One that came twice would add twice as much.
  const auto three_each = [](auto& rng) {
    return Sum<float>::over(160, [&](auto /*j*/) {
      const auto in_loop = loop(1, 0.F, [&](auto /*step*/, auto) { return rng.uniform(); });
      const auto first = rng.uniform();
      return in_loop + first + rng.uniform();
    });
  };
  const auto moments = Moments<float>{on_host}(samples(8'000, Philox{1}), three_each);
  CHECK(std::abs(moments.mean - 240) < 4 * std::sqrt(40 / 8'000.));
  CHECK(moments.variance == doctest::Approx(40).epsilon(0.06));
}

TEST_CASE("no terms give the empty result, or a fault") {
  const std::vector counts{3, 0, -2};
  const auto one = [](auto j) { return j + 2; };
  const auto products = [&](auto n) { return Product<int>::over(n, one); };
  CHECK(Transform<int>{}(counts, products).to_vector() == std::vector{24, 1, 1});
  const Table nothing{std::vector<int>{}};
  CHECK(Sum<int>{}(counts, [&](auto n) {
          return n + Sum<int>::over(nothing.size(), [&](auto j) { return nothing[j]; });
        }) == 1);
  const auto least = [&](auto n) { return Min<int>::over(n, one); };
  CHECK_THROWS_NAMING(InvalidArgument, "element 1 takes `over` of 0 terms",
                      Sum<int>{}(counts, least));
  CHECK_THROWS_NAMING(InvalidArgument, "0 terms", replay(least, 0));
  CHECK(Sum<int>{on_host}(counts, [&](auto n) { return select(n > 0, least(n), 10); }) == 22);
}

TEST_CASE("a fault in any term is found") {
  const Table table(std::vector(1000, 1.F));
  const auto map = [&](auto i) {
    return Sum<float>::over(999, [&](auto j) { return table[i + j]; });
  };
  in_each_form<float>([&](const auto& transform) {
    CHECK(transform(indices(2), map).to_vector() == std::vector{999.F, 999.F});
    CHECK_THROWS_NAMING(InvalidArgument, "element 2 reads index 1000", transform(indices(3), map));
  });
  CHECK_THROWS_NAMING(InvalidArgument, "reads index 1000", replay(map, 2));
}

TEST_CASE("bad counts, sums that do not fit and terms that write are refused") {
  const Sum<float> sum{on_host};
  const auto with_count = [](auto count) {
    return [=](auto /*i*/) { return Sum<float>::over(count, [](auto j) { return j; }); };
  };
  CHECK_THROWS_NAMING(InvalidArgument, "0 to 2^31 terms, not -1", sum(indices(1), with_count(-1)));
  CHECK_THROWS_NAMING(
      InvalidArgument, "limit is 2^31",
      sum(std::vector{std::int64_t{1} << 40}, [&](auto n) { return with_count(n)(0); }));
  CHECK_THROWS_NAMING(InvalidArgument, "does not fit", sum(indices(1), [](auto /*i*/) {
                        return Sum<int>::over(3, [](auto /*j*/) { return 1 << 30; });
                      }));
  const auto spread = [](auto scale) {
    const auto joint = Covariance<float>::over(9, [&](auto j) { return std::pair{scale * j, j}; });
    return joint.correlation + joint.x.variance;
  };
  for (const float scale : {1e30F, 1e-30F})
    CHECK_THROWS_NAMING(InvalidArgument, "leave the range", sum(std::vector{scale}, spread));
  CHECK(sum(std::vector{2.F}, spread) == doctest::Approx(31));
  const auto writes = [](auto /*i*/) {
    PrivateArray<float> outside(4);
    return Sum<float>::over(4, [&](auto j) {
      outside.set(j, 1);
      return outside[0];
    });
  };
  CHECK_THROWS_NAMING(InvalidArgument, "any order", sum(indices(1), writes));
  CHECK_THROWS_NAMING(InvalidArgument, "any order", replay(writes, 0));
  const auto counts = [](auto /*i*/) {
    float next = 0;
    return Sum<float>::over(4, [&](auto /*j*/) { return ++next; });
  };
  CHECK_THROWS_NAMING(InvalidArgument, "plain C++ state", sum(indices(1), counts));
  CHECK_THROWS_NAMING(InvalidArgument, "plain C++ state", replay(counts, 0));
}

TEST_CASE("an infinite term makes the mean that infinity, and a mean that overflows is refused") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto mean = [](auto odd) {
    const auto term = [&](auto j) { return select(j == 0 || j == 40, odd, 1); };
    const auto pair = [&](auto j) { return std::pair{j, term(j)}; };
    return Moments<float>::over(70, term).mean + Covariance<float>::over(70, pair).y.mean;
  };
  const Transform<float> transform{on_host};
  const auto means = transform(std::vector{infinity, -infinity, 36.F, NAN}, mean).to_vector();
  CHECK(means[0] == infinity);
  CHECK(means[1] == -infinity);
  CHECK(means[2] == doctest::Approx(4));
  CHECK(std::isnan(means[3]));
  CHECK(replay(mean, -infinity) == -infinity);
  CHECK_THROWS_NAMING(
      InvalidArgument, "leave the range", transform(std::vector{3e38F}, [](auto x) {
        return Moments<float>::over(2, [&](auto j) { return x * (1 - 2 * j); }).mean;
      }));
}

TEST_CASE("a forward derivative passes through") {
  const auto slope = [](auto x) {
    return derivative(
        [](auto y) { return Sum<double>::over(100, [&](auto j) { return y * y * j; }); }, x);
  };
  CHECK(replay(slope, 3.) == 6 * 4950);
  in_each_form<double>([&](const auto& transform) {
    CHECK(transform(std::vector{1., 3.}, slope).to_vector() == std::vector{2. * 4950, 6. * 4950});
  });
}

TEST_CASE("moments and extremes have their slopes") {
  const auto slopes = [](auto p) {
    const auto by = [&](auto f) { return derivative(f, p); };
    const auto joint = [](auto x) {
      return Covariance<double>::over(3, [&](auto j) { return std::pair{x * j, j * j}; });
    };
    return std::array{
        by([&](auto x) { return joint(x).x.variance; }),
        by([&](auto x) { return joint(x).covariance; }), by([](auto x) {
          return ArgMin<double>::over(9, [&](auto j) { return (x - j) * (x - j); }).value;
        })};
  };
  // The variance is p^2, the covariance 2p, and the nearest j is 3.
  CHECK(Sum<double>{}(std::vector{3.25}, slopes) == std::array{6.5, 2., 0.5});
  const auto variance = [](auto /*i*/, auto p) {
    return Moments<double>::over(3, [&](auto j) { return p[0] * j; }).variance;
  };
  const auto found = Sum<double>{on_host}.gradient(indices(1), std::array{3.}, variance);
  CHECK(found.gradient[0] == 6);
  CHECK(!found.may_jump);
}

TEST_CASE("ArgMin and ArgMax order ties, zeros and NaNs as their calls do") {
  std::mt19937 random(1);
  const std::array kinds{0.F, -0.F, 1.F, -1.F, NAN};
  for (std::size_t trial = 0; trial < 60; ++trial) {
    std::vector<float> data(1 + random() % 70);
    for (float& x : data) x = kinds.at(random() % (1 + trial % 5));
    const Table table(data);
    const auto term = [&](auto j) { return table[j]; };
    const auto found = Sum<float>{on_host}(indices(1), [&](auto /*i*/) {
      const auto least = ArgMin<float>::over(data.size(), term);
      return std::tuple{least.value, least.index, ArgMax<float>::over(data.size(), term).index};
    });
    const Extreme<float> least = ArgMin<float>{on_host}(data);
    CHECK(bits(found[0]) == bits(least.value));
    CHECK(found[1] == static_cast<float>(least.index));
    CHECK(found[2] == static_cast<float>(ArgMax<float>{on_host}(data).index));
  }
}

TEST_CASE("terms add to a tally, and a sweep's path holds a sum") {
  const auto tallied = Tally<int>{}(indices(50), 2, [](auto i, auto& tally) {
    const auto total = Sum<int>::over(100, [&](auto j) {
      tally.add(0, j);
      return i;
    });
    tally.add(1, total);
  });
  CHECK(tallied.sums == std::vector{50 * 4950, 100 * 1225});
  const auto path = [](auto i) { return Sum<float>::over(100, [&](auto j) { return i + j; }); };
  CHECK(Sum<float>{}.sweep(indices(2), 2, path, [](auto end, auto k) { return end * k; }) ==
        std::vector{0.F, 10'000.F});
}

TEST_CASE("two devices share a job with sums in it, and a checkpoint resumes it") {
  if (!test::may_share_floats()) return;
  const auto source = samples(3000, Philox{5});
  const auto map = [](auto& rng) {
    return Max<float>::over(200, [&](auto /*j*/) { return rng.normal(); });
  };
  const float expected = Sum<float>{on_host}(source, map);
  CHECK(expected / 3000 ==
        doctest::Approx(2.746).epsilon(0.01));  // The mean of the greatest of 200.
  const test::Scratch scratch;
  Report report;
  const Options options{.report = &report, .checkpoint = scratch.path("job")};
  CHECK(bits(Sum<float>{test::twins(2), options}(source, map)) == bits(expected));
  CHECK(bits(Sum<float>{options}(source, map)) == bits(expected));
  CHECK(report.resumed == 3000);
}
