// `over` beside the same work written with `loop`, which adds in another order.
#include <clfold/clfold.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "../support/record.hpp"

using namespace clfold;

namespace {

/// Both sides return a mean, and must agree within `tolerance` of it.
template <class Ours, class Other>
void compare(const speed::Label& label, double tolerance, const Ours& ours, const Other& other) {
  double own = 0;
  double theirs = 0;
  speed::compare(
      label, [&] { own = ours(); }, [&] { theirs = other(); }, speed::Threads::own,
      [&] { return std::abs(theirs - own) <= tolerance * std::abs(own); });
}

std::string by(int outer, int inner) {
  return speed::counted(static_cast<std::size_t>(outer)) + " by " +
         speed::counted(static_cast<std::size_t>(inner));
}

template <class T>
Buffer<T> uniform_data(int count) {
  return Transform<T>{}(samples(count, Philox{3}),
                        [](auto& rng) { return rng.uniform() - T{0.5}; });
}

template <class T>
constexpr auto by_over = [](auto count, auto term) { return Sum<T>::over(count, term); };
template <class T>
constexpr auto by_loop = [](auto count, auto term) {
  return loop(count, T{0}, [&](auto j, auto sum) { return sum + term(j); });
};

template <class T>
void density(const char* work, int queries, int points) {
  const Buffer<T> x = uniform_data<T>(3 * std::max(points, queries));
  const int apart = std::max(points, queries);
  const auto kernel = [&](auto i, auto j) {
    Value<T> square = 0;
    for (int d = 0; d < 3; ++d) {
      const auto step = x[i + d * apart] - x[j + d * apart];
      square = fma(step, step, square);
    }
    return exp(-8 * square);
  };
  const auto with = [&](auto sum) {
    return [&, sum] {
      return Sum<T>{}(indices(queries),
                      [&](auto i) { return sum(points, [&](auto j) { return kernel(i, j); }); });
    };
  };
  compare({work, by(queries, points), "loop"}, 0.02, with(by_over<T>), with(by_loop<T>));
}

/// Metropolis steps on a logistic likelihood, whose table is stored by rows or by columns.
void chains(const char* work, int count, int steps, bool by_rows) {
  constexpr int rows = 1000;
  constexpr int features = 10;
  const Buffer<float> x = uniform_data<float>(rows * features);
  using Point = std::array<Value<float>, features>;
  const auto with = [&](auto sum) {
    return [&, sum] {
      return Sum<float>{}(samples(count, Philox{1}), [&](auto& rng) {
        return loop(steps, std::pair{Point{}, -1e30F},
                    [&](auto /*step*/, auto state) {
                      Point next = state.first;
                      for (auto& own : next) own += 0.3F * (rng.uniform() - 0.5F);
                      const auto likelihood = sum(rows, [&](auto j) {
                        Value<float> score = 0;
                        for (int d = 0; d < features; ++d)
                          score = fma(by_rows ? x[j * features + d] : x[j + d * rows],
                                      next[static_cast<std::size_t>(d)], score);
                        return select((j & 1) == 1, score, 0) - softplus(score);
                      });
                      return select(log(rng.uniform()) < likelihood - state.second,
                                    std::pair{next, likelihood}, state);
                    })
            .second;
      });
    };
  };
  compare({work, by(count, steps) + (by_rows ? " steps, data by rows" : " steps"), "loop"}, 1e-2,
          with(by_over<float>), with(by_loop<float>));
}

void bootstrap(int means, int points) {
  const Buffer<float> x = uniform_data<float>(points);
  const auto with = [&](auto sum) {
    return [&, sum] {
      return Sum<float>{}(samples(means, Philox{1}), [&](auto& rng) {
        return sum(points, [&](auto /*j*/) { return 1 + x[rng.below(points)]; });
      });
    };
  };
  compare({"over, bootstrap means", by(means, points), "loop"}, 1e-2, with(by_over<float>),
          with(by_loop<float>));
}

void time_sums(const speed::Arguments& /*arguments*/) {
  const bool gpu = device().is_gpu();
  density<float>("over, a density at every point", gpu ? 100'000 : 9'000, gpu ? 100'000 : 9'000);
  density<double>("over, a density in double", 3'100, 2'300);
  density<float>("over, few long sums", gpu ? 700 : 5, 1'300'000);
  for (const int terms : {70, 12})
    density<float>("over, many short sums", gpu ? 3'000'000 : 100'000, terms);
  for (const bool by_rows : {false, true}) {
    chains("over, many chains", gpu ? 4096 : 256, gpu ? 500 : 50, by_rows);
    chains("over, few chains", 4, 500, by_rows);
  }
  bootstrap(gpu ? 10'000 : 200, 100'000);
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Shapes", time_sums, {{"--seconds", "0.12"}});
}
