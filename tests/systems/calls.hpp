// The calls that the jobs of tests/release leave out. Their answers are in tests/data/systems.
// Draws have a statement each, since compilers evaluate arguments in different orders.
#pragma once

#include <span>
#include <vector>

#include "release/jobs_1_1.hpp"

namespace systems {

using namespace clfold;
using release::Job;
using release::size;
using release::text;
using release::v1_1::listed;

/// `use` makes calls of the reducer.
template <class Reducer>
Job call(const char* name, const auto& use) {
  return {name,
          [=](const Target&, const Options& options) { return listed(use(Reducer{options})); }};
}

/// A fault in one rounding of a thousand shows among so many results.
inline constexpr std::size_t many = 4000;

inline constexpr auto normal = [](auto& rng) { return rng.normal(); };

template <class T>
std::vector<T> normals(std::size_t count = size) {
  return Transform<T>{device("host")}(samples(count, Philox{1}), normal).to_vector();
}

template <class T>
std::vector<double> flat(const std::vector<Extreme<T>>& extremes) {
  std::vector<double> all;
  for (const auto& one : extremes)
    all.insert(all.end(), {one.value, static_cast<double>(one.index)});
  return all;
}

template <class T>
std::vector<std::vector<T>> flat(const LinearFit<T>& fit) {
  return {fit.coefficients, fit.standard_errors, {fit.residual_sum}};
}

inline void add_order(std::vector<Job>& jobs) {
  const auto floats = normals<float>();
  const auto doubles = normals<double>();
  jobs.push_back(call<Scan<float>>("scan", [=](const auto& scan) {
    return std::array{scan(floats).to_vector(), scan.exclusive(floats).to_vector(),
                      scan.rows(floats, 50).to_vector()};
  }));
  jobs.push_back(call<Filter<float>>("filter", [=](const auto& filter) {
    return filter(floats, [](auto x) { return x > 1; }).to_vector();
  }));
  jobs.push_back(call<Sort<double>>("sort", [=](const auto& sort) {
    return std::array{sort(doubles).to_vector(), sort.descending_rows(doubles, 50).to_vector()};
  }));
  jobs.push_back(call<ArgSort<float>>("argsort", [=](const auto& sort) {
    const auto order = sort.descending(floats);
    return reordered(Buffer{order.device(), doubles}, order).to_vector();
  }));
  jobs.push_back(call<TopK<double>>("top-k", [=](const auto& top) {
    return std::array{flat(top(doubles, 9)), flat(top.rows(doubles, 50, 3)[7])};
  }));
  jobs.push_back(call<Quantiles<double>>("quantiles", [=](const auto& quantiles) {
    const auto interval = quantiles.intervals(doubles, {0.9}, 0.99)[0];
    return std::array{quantiles(doubles, {0.013, 0.5, 0.77}), quantiles.tail_means(doubles, {0.93}),
                      quantiles.columns(doubles, 50, {0.31, 0.9})[3],
                      quantiles.rows(doubles, 50, {0.31, 0.9})[3],
                      std::vector{interval.low, interval.high}};
  }));
  jobs.push_back(call<Quantiles<double>>("weighted-quantiles", [=](const auto& quantiles) {
    const auto tilted = [](auto x) { return std::tuple{x, exp(-x)}; };
    const auto tail = quantiles.weighted_tail_means(doubles, tilted, {0.9})[0];
    return std::array{quantiles.weighted(doubles, tilted, {0.3})[0], tail.mean,
                      tail.standard_error};
  }));
}

inline void add_lines(std::vector<Job>& jobs) {
  const auto doubles = normals<double>();
  jobs.push_back(call<Sum<double>>("lines", [=](const auto& sum) {
    const auto keyed = [](auto x) { return std::pair{cast<std::int64_t>(x * 9), x}; };
    return std::array{sum.rows(doubles, 50), sum.columns(doubles, 50),
                      sum.segments(doubles, std::array{0, 3, 3, 2000}),
                      sum.by_key(doubles, keyed).values};
  }));
  jobs.push_back(call<Transform<float>>("paths", [](const auto& transform) {
    const auto path = [](auto& rng, auto& row) {
      loop(6, 1.0F, [&](auto date, auto price) {
        price *= exp(0.1F * rng.normal());
        row.set(date, price);
        return price;
      });
    };
    return transform.columns(samples(100, Philox{2}), 6, path).to_vector();
  }));
  jobs.push_back(call<Moments<double>>("accumulator", [=](const auto& moments) {
    auto running = moments.accumulator();
    running.add(std::span(doubles).first(777));
    running.add(std::span(doubles).subspan(777));
    return std::array{running.result().mean, running.result().variance};
  }));
}

/// Types whose sign or size depends on the system.
inline void add_types(std::vector<Job>& jobs) {
  jobs.push_back(call<Transform<Half>>("half", [floats = normals<float>()](const auto& transform) {
    const auto halves = transform(floats).to_vector();
    return std::vector<float>(halves.begin(), halves.end());
  }));
  jobs.push_back(call<Sum<std::int64_t>>("small-and-long", [](const auto& sum) {
    const std::vector<signed char> bytes{-128, -1, 5};
    const std::vector<long> longs{-7, 2'000'000'000, 2'000'000'000};
    return sum(zip(bytes, longs), [](auto byte, auto whole) { return whole / 3 + byte * 1000LL; });
  }));
}

/// What the host works out alone, from one result or none.
inline void add_host_arithmetic(std::vector<Job>& jobs) {
  jobs.push_back({"intervals", [](const Target&, const Options&) {
                    std::string all;
                    for (std::uint64_t count = 2; count < 2000; count += 1 + count / 4) {
                      const auto [low, high] = Estimate<double>{0.1, 0.3, count}.interval(0.95);
                      all += text(low, high);
                    }
                    return all;
                  }});
  jobs.push_back({"replay", [doubles = normals<double>(many)](const Target&, const Options&) {
                    const auto curve = [](auto x) { return sqrt(x * x + 0.3); };
                    std::string all = text(replay<double>(Philox{1}, 7, normal));
                    for (const double x : doubles) all += text(replay(curve, x));
                    return all;
                  }});
  jobs.push_back({"generator-tests", [](const Target&, const Options&) {
                    const Streams streams{.count = 4, .words = 500};
                    const ByteTest bytes = test_bytes(Philox{1}, streams);
                    return listed(test_bits(Philox{1}, streams).ones) +
                           text(bytes.pi, static_cast<int>(bytes.verdict));
                  }});
}

inline void add_fits(std::vector<Job>& jobs) {
  const auto point = [](auto& rng) {
    const auto x = rng.normal();
    const auto noise = rng.normal();
    return std::tuple{std::tuple{1, x, x * x}, exp(x) + noise, x * x};
  };
  const auto fit = [=](const auto& squares) {
    return flat(squares(samples(size, Philox{3}), point));
  };
  jobs.push_back(call<LeastSquares<float>>("least-squares-float", fit));
  jobs.push_back(call<LeastSquares<double>>("least-squares-double", fit));
}

inline void add_inner_calls(std::vector<Job>& jobs) {
  jobs.push_back(release::job<Sum<double>>("over", midpoints(0.0, 1.0, 200), [](auto at) {
    const auto misfit = [](auto q) {
      return Sum<double>::over(40, [&](auto j) { return softplus(q[0] + q[1] * j); });
    };
    const auto [value, slopes] = value_and_gradient(misfit, std::array{at, -at});
    return std::array{value, slopes[0], slopes[1]};
  }));
  jobs.push_back(release::job<Reduce<double, auto_width, op::LogSumExp>>(
      "log-sum-exp", samples(size, Philox{4}), [](auto& rng) { return rng.log_gamma(0.3); }));
  jobs.push_back(release::job<Sum<double>>("correlated", samples(200, Sobol{4}), [](auto& rng) {
    const auto z = rng.normals(Correlation<3>{{1, 0.3, -0.2}, {0.3, 1, 0.6}, {-0.2, 0.6, 1}});
    return std::array{release::fingerprint(z[1]), release::fingerprint(z[2])};
  }));
}

/// In double, where no last conversion hides a rounding of the host's.
inline void add_estimates(std::vector<Job>& jobs) {
  const auto source = samples(size, Philox{5});
  jobs.push_back(call<Tally<double>>("many-estimates", [](const auto& tally) {
    return tally.estimate(samples(4 * many, Philox{6}), many, [](auto& rng, auto& sums) {
      const auto key = rng.below(many);
      sums.add(key, rng.uniform());
    });
  }));
  jobs.push_back(call<MonteCarlo<double>>("controlled-double", [=](const auto& run) {
    const auto both = [](auto& rng) {
      const auto x = rng.normal();
      return std::pair{exp(x), x};
    };
    return run.controlled(source, both, 0);
  }));
  jobs.push_back(release::job<MonteCarlo<double>>("replicates-double",
                                                  replicates(7, samples(256, Sobol{2})), normal));
  const auto hill = [](auto x, auto y) { return 1 / (0.01 + (x - 0.3) * (x - 0.3) + y * y); };
  jobs.push_back(call<Integrate<double>>("box-double", [=](const auto& integrate) {
    return integrate(hill, Box{{0.1, 0}, {1, 2.3}}, Sobol{3}, {.relative = 1e-2});
  }));
  jobs.push_back(call<Integrate<double>>("vegas-double", [=](const auto& integrate) {
    return integrate(hill, Box{{0.1, 0}, {1, 2.3}}, Vegas{1}, {.relative = 1e-3}, 1U << 15U);
  }));
}

inline void add_gradients(std::vector<Job>& jobs) {
  const std::array at{2.1, 0.7};
  jobs.push_back(call<MonteCarlo<double>>("jump", [=](const auto& run) {
    return run.gradient(samples(4 * size, Philox{7}), at,
                        [](auto& rng, auto p) { return p[0] * rng.normal() > p[1]; });
  }));
  jobs.push_back(call<Tally<double>>("tally-gradient", [=](const auto& tally) {
    return tally.gradient(indices(99), 2, at,
                          [](auto i, auto& sums, auto p) { sums.add(i % 2, p[0] / (p[1] + i)); });
  }));
  jobs.push_back(call<Integrate<double>>("integral-gradient", [=](const auto& integrate) {
    const auto decay = [](auto t, auto rate, auto p) { return p[0] * exp(-p[1] * rate * t); };
    return integrate.gradient(decay, 0.1, INFINITY, std::vector{0.3, 7.0}, at);
  }));
}

/// Those that take a checkpoint.
inline std::vector<Job> saved_calls() {
  std::vector<Job> jobs;
  add_fits(jobs);
  add_inner_calls(jobs);
  add_estimates(jobs);
  add_gradients(jobs);
  return jobs;
}

inline std::vector<Job> other_calls() {
  std::vector<Job> jobs;
  add_order(jobs);
  add_lines(jobs);
  add_types(jobs);
  add_host_arithmetic(jobs);
  return jobs;
}

}  // namespace systems
