// `over` beside the same work written with `loop`, which adds in another order, or as one call.
// Usage: inner_sums [part of a row's name]
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "../support/timing.hpp"

using namespace clfold;

namespace {

std::string chosen;
bool all_agree = true;

/// Both sides return a mean, and must agree within `tolerance` of it.
template <class Ours, class Other>
void compare(const std::string& name, double tolerance, const Ours& ours, const char* peer,
             const Other& other) {
  if (name.find(chosen) == std::string::npos) return;
  const double start = speed::wall_seconds();
  const double own = ours();
  const double first = speed::wall_seconds() - start;
  const bool agrees = std::abs(other() - own) <= tolerance * std::abs(own);
  const speed::Medians times = speed::take_turns([&] { ours(); }, [&] { other(); }, 0.1);
  std::printf("%-44s %9.3f ms  %-8s %9.3f ms  %6.2f  first call %.2f s%s\n", name.c_str(),
              times.ours * 1e3, peer, times.peer * 1e3, times.peer / times.ours, first,
              agrees ? "" : "  DISAGREE");
  std::fflush(stdout);
  all_agree = all_agree && agrees;
}

template <class T>
std::string named(const std::string& what, int outer, int inner) {
  return what + (sizeof(T) == 4 ? ", float, " : ", double, ") + std::to_string(outer) + " x " +
         std::to_string(inner);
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
void density(int queries, int points) {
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
  const std::string name = named<T>("density", queries, points);
  compare(name, 0.02, with(by_over<T>), "loop", with(by_loop<T>));
  const Buffer<T> out(device(), static_cast<std::size_t>(queries));
  compare(name, 1e-4, with(by_over<T>), "rows", [&] {
    Sum<T>{}.rows_into(out, indices(queries, points), points, kernel);
    return Sum<T>{}(out);
  });
}

/// Metropolis steps on a logistic likelihood, whose table is stored by rows or by columns.
void chains(int count, int steps, bool by_rows) {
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
  compare(named<float>(by_rows ? "chains by rows" : "chains", count, steps), 1e-2,
          with(by_over<float>), "loop", with(by_loop<float>));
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
  compare(named<float>("bootstrap", means, points), 1e-2, with(by_over<float>), "loop",
          with(by_loop<float>));
}

}  // namespace

int main(int argc, char** argv) try {
  chosen = argc > 1 ? argv[1] : "";
  std::printf("%s: over, its peer, and the peer's time over that of over\n",
              device().name().c_str());
  const bool gpu = device().is_gpu();
  density<float>(gpu ? 100'000 : 9'000, gpu ? 100'000 : 9'000);
  density<float>(gpu ? 700 : 5, 1'300'000);
  density<float>(gpu ? 3'000'000 : 100'000, 70);
  density<float>(gpu ? 3'000'000 : 100'000, 12);
  density<double>(3'100, 2'300);
  for (const bool by_rows : {false, true}) {
    chains(gpu ? 4096 : 256, gpu ? 500 : 50, by_rows);
    chains(4, 500, by_rows);
  }
  bootstrap(gpu ? 10'000 : 200, 100'000);
  return all_agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "inner_sums: %s\n", error.what());
  return 1;
}
