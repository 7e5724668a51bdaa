// One small, checked call of every algorithm, for the tests that watch what happens underneath.
#pragma once

#include "support/order.hpp"
#include "support/test.hpp"

namespace test {

template <class T, int N>
class Tour {
 public:
  Tour(clfold::Device device, const clfold::Launch& launch, std::size_t count = 333)
      : device_(std::move(device)), options_{.launch = launch}, values_(order_data<T>(count)) {}

  void all() const {
    folds();
    rows();
    segments_and_columns();
    tallies();
    scans();
    filter_and_sort();
    transform();
    histogram();
    accurate_sums();
    random_loop();
    uneven_sweep();
    integrals();
  }

  void folds() const {
    const auto sum = make<clfold::Sum<T, N>>();
    CHECK(sum(values_) == canonical(values_));
    // A slice that starts at an odd element cannot be read in aligned vectors.
    const clfold::Buffer buffer{device_, values_};
    CHECK(sum(buffer.slice(1, values_.size() - 1)) ==
          canonical(std::vector(values_.begin() + 1, values_.end())));
    CHECK(make<clfold::ArgMin<T, N>>()(buffer).index ==
          std::min_element(values_.begin(), values_.end()) - values_.begin());
  }

  void rows() const {
    for (const std::size_t columns : {std::size_t{5}, std::size_t{64}, values_.size() / 2}) {
      std::vector<T> sums;
      for (std::size_t row = 0; row < std::min<std::size_t>(values_.size() / columns, 3); ++row) {
        const T* first = &values_[row * columns];
        sums.push_back(canonical(std::vector(first, first + columns)));
      }
      const std::span matrix(values_.data(), sums.size() * columns);
      CHECK(make<clfold::Sum<T, N>>().rows(matrix, columns) == sums);
    }
  }

  void segments_and_columns() const {
    const auto sum = make<clfold::Sum<T, N>>();
    const auto first = values_.begin();
    CHECK(sum.segments(values_, std::array{0, 3, 3, 200}) ==
          std::vector<T>{canonical(std::vector(first, first + 3)), 0,
                         canonical(std::vector(first + 3, first + 200))});
    const std::vector<T> ones(330, 1);
    CHECK(sum.columns(ones, 33) == std::vector<T>(33, 10));
    CHECK(sum.columns(ones, 2) == std::vector<T>(2, 165));
  }

  /// Few keys each have a slot in the cache, and many must share them.
  void tallies() const {
    const auto body = [](auto i, auto& tally) {
      tally.add(i % 3, select(i == 301, T{0x1p-90}, T{0}));
    };
    for (const int keys : {3, 4200}) {
      const auto found = make<clfold::Tally<T, N>>()(clfold::indices(333), keys, body);
      CHECK(found.sums[1] == T{0x1p-90});
      CHECK(found.counts[2] == 111);
    }
  }

  void scans() const {
    const auto scan = make<clfold::Scan<T, N>>();
    std::vector<T> prefixes = canonical_scan(values_);
    CHECK(scan(values_).to_vector() == prefixes);
    prefixes.insert(prefixes.begin(), 0);
    prefixes.pop_back();
    CHECK(scan.exclusive(values_).to_vector() == prefixes);
    CHECK(scan.rows(std::vector<T>(80, 1), 40).to_vector()[78] == 39);
  }

  void filter_and_sort() const {
    std::vector<T> expected = values_;
    std::erase_if(expected, [](T x) { return x <= 0; });
    const auto kept = make<clfold::Filter<T, N>>()(values_, [](auto x) { return x > 0; });
    CHECK(kept.to_vector() == expected);
    const auto greatest = std::ranges::max_element(expected) - expected.begin();
    CHECK(make<clfold::ArgSort<T, N>>().descending(kept).to_vector()[0] == greatest);
    std::ranges::sort(expected);
    CHECK(make<clfold::Sort<T, N>>()(kept).to_vector() == expected);
  }

  void transform() const {
    const clfold::Table<T> factors{std::array<T, 2>{2, -4}};
    const auto scale = [&](auto x, auto i) { return x * factors[i % 2]; };
    std::vector<T> expected = values_;
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= i % 2 == 0 ? T{2} : T{-4};
    const auto source = clfold::zip(values_, clfold::indices(values_.size()));
    CHECK(make<clfold::Transform<T, N>>()(source, scale).to_vector() == expected);
  }

  /// Few bins fit local memory several times over, and many do not fit at all.
  void histogram() const {
    for (const std::int64_t bins : {3, 9999}) {
      const auto counts = make<clfold::Histogram<T, N>>()(clfold::midpoints(T{0}, T{3}, 333),
                                                          {bins, 0, static_cast<double>(bins)});
      CHECK(std::vector(counts.bins.begin(), counts.bins.begin() + 3) ==
            std::vector<std::uint64_t>(3, 111));
    }
  }

  /// Each value is there with both signs, so the sum is what lies between them.
  void accurate_sums() const {
    std::vector<T> terms = values_;
    terms.push_back(T{0x1p-60});
    for (const T value : values_) terms.push_back(-value);
    CHECK(make<clfold::ExactSum<T, N>>()(terms) == T{0x1p-60});
    CHECK(make<clfold::CompensatedSum<T, N>>()(std::array<T, 3>{0x1p60, 1, -0x1p60}) == 1);
    const std::array<T, 3> x{1, 2, 3};
    CHECK(make<clfold::Covariance<T, N>>()(x, x).covariance == 1);
  }

  /// The squared end of a walk of five normal steps has mean 5.
  void random_loop() const {
    const auto walk = [](auto& rng) {
      const auto end = clfold::loop(5, T{0}, [&](auto, auto at) { return at + rng.normal(); });
      return end * end;
    };
    const auto estimate =
        make<clfold::MonteCarlo<T, N>>()(clfold::samples(70, clfold::Philox{1}), walk);
    CHECK(std::fabs(estimate.mean - 5) < 3);
  }

  void uneven_sweep() const {
    const auto halvings = [](auto i) {
      clfold::PrivateArray<int> odd(2);
      odd.set(i % 2, 1);
      const auto start = std::pair{i, odd[1]};
      return std::get<1>(clfold::loop_while(
          9, start, [](auto state) { return std::get<0>(state) != 0; },
          [](auto /*step*/, auto state) {
            return std::pair{std::get<0>(state) / 2, std::get<1>(state) + 1};
          }));
    };
    int expected = 0;
    for (unsigned i = 0; i < 200; ++i)
      expected += static_cast<int>(std::bit_width(i)) + static_cast<int>(i % 2);
    const auto sums = clfold::Sum<int, N>{device_, options_}.sweep(
        clfold::indices(200), 2, halvings, [](auto steps, auto k) { return steps + k; });
    CHECK(sums == std::vector{expected, expected + 200});
  }

  void integrals() const {
    const auto integrate = make<clfold::Integrate<T, N>>();
    const auto near = [](double value) { return doctest::Approx(value).epsilon(1e-2); };
    CHECK(integrate([](auto x) { return exp(x); }, 0, 1).value == near(std::exp(1) - 1));
    const auto peak = [](auto x, auto p) { return 1 / (p + x); };
    CHECK(integrate(peak, 0, 1, std::array<T, 3>{1, 0.125, 2})[1].value == near(std::log(9)));
    CHECK(integrate(clfold::opencl("3 * x * x"), 0, 1, clfold::Rule::simpson, 40).value == near(1));
    const auto product = [](auto x, auto y) { return 4 * x * y; };
    CHECK(integrate(product, clfold::Box::unit(2), clfold::Sobol{1}, {}, 1024).value == near(1));
  }

 private:
  template <class Algorithm>
  [[nodiscard]] Algorithm make() const {
    return Algorithm{device_, options_};
  }

  clfold::Device device_;
  clfold::Options options_;
  std::vector<T> values_;
};

}  // namespace test
