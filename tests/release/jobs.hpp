// Jobs written against release 1.0. Their half-done checkpoints and final bits, made with that
// release's headers by make_pins.cc, are in tests/data/release-1.0. Never change a job; add one.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "support.hpp"

namespace release {

inline Job wrong(Job job) {
  job.right_in_release = false;
  return job;
}

/// Every portable function, on any bit pattern and on the range where it varies most.
template <class T>
Job math_job(const char* name) {
  return job<Sum<T>>(name, indices(8 * size), [](auto i) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const auto hash = i * 0x9E3779B97F4A7C15 >> (64 - 8 * sizeof(T));
    const auto any = clfold::bit_cast<T>(cast<Bits>(hash));
    const auto unit = cast<T>(i) / (8 * size);
    const auto x = select(i % 4 == 0, any, select(i % 4 == 1, unit, unit * 200 - 100));
    return std::array{fingerprint(exp(x)),
                      fingerprint(log(x)),
                      fingerprint(sin(x)),
                      fingerprint(cos(x)),
                      fingerprint(sinpi(x)),
                      fingerprint(cospi(x)),
                      fingerprint(pow(x, unit * 9 - 3)),
                      fingerprint(erfc(x)),
                      fingerprint(normal_cdf(x)),
                      fingerprint(inverse_normal_cdf(x)),
                      fingerprint(min(x, any)),
                      fingerprint(max(x, any))};
  });
}

inline constexpr auto all_variates = [](auto& rng) {
  using T = typename std::remove_reference_t<decltype(rng)>::value_type;
  return std::array{fingerprint(rng.uniform()), fingerprint(rng.normal()),
                    cast<T>(rng.bits() % 1021), fingerprint(rng.exponential()),
                    fingerprint(rng.normal()),  cast<T>(rng.below(3'000'000'000U) % 1021),
                    cast<T>(rng.index())};
};

inline constexpr auto walk = [](auto& rng) {
  return loop(7, rng.uniform(), [&](auto, auto sum) { return sum + rng.normal(); });
};

struct Weyl {
  static auto start(const Value<std::uint64_t>& sample) { return sample * 0xD1342543DE82EF95; }
  static auto next(Value<std::uint64_t>& state, const Value<std::uint64_t>& /*block*/) {
    return cast<std::uint32_t>((state += 0x9E3779B97F4A7C15) >> 32);
  }
};

struct ForwardingWeyl : Weyl {
  static auto next(auto&& state, const auto& block) { return Weyl::next(state, block); }
};

struct LogSumExp {
  static auto merge(auto a, auto b) { return max(a, b) + log(1 + exp(-abs(a - b))); }
};

inline void add_sources_and_operations(std::vector<Job>& jobs) {
  const auto grid = midpoints(0.0, 1.0, size);
  const auto curve = [](auto x) { return 4 / (1 + x * x); };
  const auto pair = [](auto x, auto i) { return std::tuple{x, x * (i % 7)}; };
  jobs.push_back(job<Sum<double>>("pi", grid, curve));
  jobs.push_back(job<Dot<float>>("dot-zip", zip(grid, indices(size)), pair));
  jobs.push_back(job<CompensatedSum<float>>("compensated", grid, curve));
  jobs.push_back(job<ExactSum<float>>("exact-float", grid, curve));
  jobs.push_back(
      job<ExactSum<double>>("exact-double", indices(size), [](auto i) { return 1.0 / (i + 1); }));
  jobs.push_back(job<Reduce<float, auto_width, LogSumExp>>("own-operation", grid, curve));
  jobs.push_back(job<Histogram<float>>("histogram", grid, curve, Bins{8, 2.25, 3.75}));
  jobs.push_back(job<Histogram<double>>(
      "histogram-normal", samples(size, Philox{2}), [](auto& rng) { return rng.normal(); },
      Bins{7, -2.1, 1.3}));
  jobs.push_back(
      {"all-operations", [=](const Target& target, const Options& options) {
         using All = op::All<op::Product, op::Min, op::Max, op::ArgMin, op::ArgMax, op::Moments>;
         const auto [product, least, most, low, high, moments] = Reduce<float, auto_width, All>{
             target, options}(grid, [](auto x) { return 1 + (x - 0.3) * (x - 0.8) / 64; });
         return text(product, least, most, low.index, high.index, moments.mean, moments.variance);
       }});
  jobs.push_back(
      {"covariance", [=](const Target& target, const Options& options) {
         const auto joint = Covariance<double>{target, options}(zip(grid, indices(size)), pair);
         return text(joint.covariance, joint.correlation, joint.x.variance, joint.y.mean);
       }});
}

inline void add_maps(std::vector<Job>& jobs) {
  const auto grid = midpoints(-3.0, 5.0, size);
  const Table table{std::vector{10.0F, 20.0F, 40.0F, 80.0F}};
  jobs.push_back(math_job<float>("math-float"));
  jobs.push_back(math_job<double>("math-double"));
  jobs.push_back(job<Sum<float>>("exact-functions", grid, [](auto x) {
    const auto whole = floor(x) + ceil(x) * trunc(x) - rint(x);
    return select((x > 1) ^ (x <= 2 && !isinf(x)), fma(whole, sqrt(abs(x)), -x), constant(0.5) * x);
  }));
  jobs.push_back(job<Sum<std::int64_t>>("integers", indices(size), [](auto i) {
    const auto j = cast<int>(i) - 2500;
    return std::tuple{j / 7 + j % (j / 100), (~j << 3 | j >> 2) ^ cast<std::int8_t>(i),
                      popcount(i) + max(i, 9) / (i % 5), cast<std::int16_t>(j * 40.5F)};
  }));
  jobs.push_back(job<Sum<double>>("index-hashes", indices(size), [](auto i) {
    const auto mixed = (i - 3) * 0xBF58476D1CE4E5B9;
    const auto chain = loop(9, i, [](auto, auto h) { return h * 1664525 - 12345; });
    return std::tuple{mixed * 0x1p-64, (mixed ^ mixed >> 29) % 1000, ((i - 1) ^ i << 40) / 3,
                      (i - 1) % 8, chain * 0x1p-64};
  }));
  jobs.push_back(job<Sum<float>>("table", indices(size), [=](auto i) { return table[i / 900]; }));
  jobs.push_back(job<Sum<float>>("nested-loops", grid, [=](auto x) {
    const auto [a, b] = loop(4, std::tuple{x, 1}, [&](auto k, auto state) {
      const auto inner =
          loop(k, std::get<0>(state), [&](auto j, auto y) { return y * 0.5 + table[j]; });
      return std::tuple{inner, std::get<1>(state) * 3};
    });
    return a * b;
  }));
  jobs.push_back(job<Sum<double>>("differences", indices(size), [](auto i) {
    return loop(6, (size - 1 - i) * 0.25, [](auto k, auto sum) { return sum + (5 - k) * 0.1; });
  }));
  jobs.push_back(job<Sum<float>>("guarded-difference", indices(size),
                                 [=](auto i) { return select(i > 0, table[i - 1], 0); }));
#ifdef __clang__
  const char* two_loops = "two-loops-clang";
#else
  const char* two_loops = "two-loops-gcc";
#endif
  jobs.push_back(job<Sum<float>>(two_loops, grid, [](auto x) {
    return loop(3, x, [](auto, auto y) { return y * 0.9; }) +
           loop(4, x, [](auto, auto y) { return y + 1; });
  }));
  jobs.push_back(
      job<Sum<float>>("text-expression", grid, opencl("a * exp(x) + 0.1").with("a", 0.3)));
  jobs.push_back(job<Sum<int>>("text-body", indices(size), opencl(R"(
    int steps = 0;
    for (ulong n = x + 1; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;)")));
  jobs.push_back(
      job<Sum<float>>("text-samples", samples(size, Philox{4}), opencl("x * x + y * y < 1")));
}

inline void add_samples(std::vector<Job>& jobs) {
  const auto call = [](auto& rng) { return max(100 * exp(0.03 + 0.2 * rng.normal()) - 100, 0); };
  jobs.push_back(job<Sum<float>>("philox-float", samples(size, Philox{1}), all_variates));
  jobs.push_back(job<Sum<double>>(
      "threefry-double", samples(1ULL << 40U, (1ULL << 40U) + size, Threefry{1}), all_variates));
  jobs.push_back(job<Sum<float>>("sobol-float", samples(size, Sobol{1}), all_variates));
  jobs.push_back(job<Sum<double>>("sobol-loop", samples(7, size + 7, Sobol::unscrambled()), walk));
  jobs.push_back(job<Sum<float>>("mwc-loop", samples(size, Mwc{1}), two_draws_a_step));
  jobs.push_back(job<Sum<float>>("own-generator", samples(size, Weyl{}), two_draws_a_step));
  jobs.push_back(job<Sum<int>>("sequential", samples(size, Sequential{}), [](auto& rng) {
    return loop(9, 0, [&](auto k, auto sum) { return sum + rng.bits() * k; });
  }));
  jobs.push_back(
      job<MonteCarlo<float>>("antithetic-loop", antithetic(samples(size, Philox{3})), walk));
  jobs.push_back(job<MonteCarlo<double>>("tolerance", samples(1U << 20U, Philox{5}), call,
                                         Tolerance{.absolute = 0.1}));
}

inline void add_mended_faults(std::vector<Job>& jobs) {
  jobs.push_back(wrong(job<Sum<float>>("wrong-sobol", samples(size, Sobol{1}), two_draws_a_step)));
  jobs.push_back(
      wrong(job<Sum<float>>("wrong-generator", samples(size, ForwardingWeyl{}), two_draws_a_step)));
  jobs.push_back(
      wrong(job<Sum<double>>("wrong-index", indices(size), [](auto i) { return (i - 2) * 0.5; })));
}

inline std::vector<Job> all_jobs() {
  std::vector<Job> jobs;
  add_sources_and_operations(jobs);
  add_maps(jobs);
  add_samples(jobs);
  add_mended_faults(jobs);
  return jobs;
}

}  // namespace release
