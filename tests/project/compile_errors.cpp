// Each case must give one readable compile error. The text after "expect:" must be in it.
#include <clfold/clfold.hpp>
#if CASE + 0 == 13
#include <complex>
#endif

int main() {
  using namespace clfold;
  const std::vector<float> values{1};
#if CASE + 0 >= 19 && CASE + 0 <= 25
  const auto pairs = antithetic(samples(1, Philox{}));
  const auto normal = [](auto& rng) { return rng.normal(); };
#endif
#if CASE == 1  // expect: Scalar<T>
  Reduce<long double> reduce;
#elif CASE == 2   // expect: Width<N>
  Reduce<float, 3> reduce;
#elif CASE == 3   // expect: a traced value cannot decide `if`
  Sum<float>{}(values, [](auto x) {
    if (x > 0) return x;
    return -x;
  });
#elif CASE == 4   // expect: a map must be a generic lambda
  Sum<float>{}(values, [](float x) { return x; });
#elif CASE == 5   // expect: Take it as `auto& rng`
  Sum<float>{}(samples(9, Philox{}), [](auto rng) { return rng.normal(); });
#elif CASE == 6   // expect: capture it with [&]
  Sum<float>{}(samples(9, Philox{}), [](auto& rng) {
    return loop(3, 0.F, [=](auto /*step*/, auto x) mutable { return x + rng.normal(); });
  });
#elif CASE == 7   // expect: write max(a, b), without std::
  Sum<float>{}(values, [](auto x) { return std::max(x, 0.F); });
#elif CASE == 8   // expect: min and max without std::
  Sum<float>{}(values, [](auto x) { return std::min(x, x * x); });
#elif CASE == 9   // expect: the functions of <cmath> cannot take a traced value
  Sum<float>{}(values, [](auto x) { return std::log1p(x); });
#elif CASE == 10  // expect: put the data into a Table
  Sum<float>{}(indices(1), [&](auto k) { return values[k]; });
#elif CASE == 11  // expect: the sides of a branch are lambdas
  Sum<float>{}(values, [](auto x) { return branch(x > 0, x, 0.F); });
#elif CASE == 12  // expect: a loop's body takes (auto step, auto state)
  Sum<float>{}(values, [](auto x) { return loop(3, x, [](auto y) { return y; }); });
#elif CASE == 13  // expect: only Sum, CompensatedSum and Product take complex values
  Dot<float>{}(values, [](auto x) { return ComplexValue{x, x}; });
#elif CASE == 14  // expect: a tally's key is an integer
  Tally<float>{}(values, 3, [](auto x, auto& tally) { tally.add(x, x); });
#elif CASE == 15  // expect: then an `auto&` for each tally
  Tally<float>{}(values, 3, [](auto x) { return x; });
#elif CASE == 16  // expect: a filter's map gives a mask
  Filter<float>{}(values, [](auto x) { return x; });
#elif CASE == 17  // expect: and returns the next state
  Sum<float>{}(values, [](auto x) { return loop(3, x, [](auto /*step*/, auto y) { y += 1; }); });
#elif CASE == 18  // expect: For structs, use field()
  Sum<float>{}(std::vector<Bins>(1), [](auto bins) { return bins.low; });
#elif CASE == 19  // expect: antithetic averages each pair
  Quantiles<float>{}(pairs, normal, {0.99});
#elif CASE == 20  // expect: antithetic averages each pair
  TopK<float>{}(replicates(4, pairs), normal, 3);
#elif CASE == 21  // expect: antithetic averages each pair
  Sort<float>{}(zip(values, pairs), [](auto x, auto& rng) { return x + rng.normal(); });
#elif CASE == 22  // expect: antithetic averages each pair
  Histogram<float>{}.weighted(
      pairs, [](auto& rng) { return std::pair{rng.uniform(), 1.F}; }, Bins{4, 0, 1});
#elif CASE == 23  // expect: antithetic averages each pair
  Filter<float>{}(pairs, [](auto& rng) { return std::pair{rng.uniform() < 0.5, 1.F}; });
#elif CASE == 24  // expect: antithetic averages each pair
  Sum<float>{}.by_key(pairs, [](auto& rng) { return std::pair{rng.below(4), 1.F}; });
#elif CASE == 25  // expect: antithetic averages each pair
  Histogram<float>{}(pairs, normal, Bins{4, 0, 1});
#elif CASE == 26  // expect: one buffer for each output
  Transform<float>{}(
      values, [](auto x) { return x; }, Buffer<float>{values}, Buffer<int>{std::vector{1}});
#elif CASE == 27  // expect: PrivateArray
  Sum<float>{}(values, [](auto x) {
    return loop(3, std::vector{x, x}, [](auto /*step*/, auto state) { return state; })[0];
  });
#elif CASE == 28  // expect: cast<int>
  Sum<float>{}(values,
               [](auto x) { return loop(1 / x, x, [](auto /*step*/, auto y) { return y; }); });
#elif CASE == 29  // expect: write cast<int>(floor(x))
  Sum<float>{}(values, [table = Table(values)](auto x) { return table[floor(x)]; });
#elif CASE == 30  // expect: element_at
  Sum<float>{}(indices(2), [](auto i) { return std::array{i, i}[i]; });
#elif CASE == 31  // expect: a.set(i, x)
  Sum<float>{}(values, [](auto x) {
    PrivateArray<float> cells(2);
    cells[0] = x;
    return cells[0];
  });
#elif CASE == 32  // expect: this would assign to a copy
  Sum<float>{}(indices(1), [buffer = Buffer<float>{values}](auto i) {
    buffer[i] = 1;
    return i;
  });
#elif CASE == 33  // expect: with_element
  Sum<float>{}(indices(2), [](auto i) {
    std::array both{i, i};
    element_at(both, i) = i;
    return both[0];
  });
#elif CASE == 34  // expect: this would assign to a copy
  Sum<float>{}(values, [](auto x) {
    PrivateArray<float> cells(2);
    cells[0] += x;
    return cells[0];
  });
#elif CASE == 35  // expect: the map of a fit returns
  LeastSquares<float>{}(values, [](auto x) { return std::tuple{x, x * x}; });
#elif CASE == 36  // expect: at most 64 regressors
  LeastSquares<float>{}(values,
                        [](auto x) { return std::tuple{std::array<decltype(x), 65>{}, x}; });
#elif CASE == 37  // expect: returns {value, weight}
  Quantiles<float>{}.weighted(values, {0.5});
#else
  return static_cast<int>(Sum<float>{}(values));
#endif
}
