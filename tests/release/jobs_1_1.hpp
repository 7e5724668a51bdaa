// Jobs that are new in release 1.1. Their half-done checkpoints and final bits, made with that
// release's headers by make_pins_1_1.cc, are in tests/data/release-1.1. Never change a job; add
// one.
//
// Draws, loops, and all that a reverse gradient goes through have a statement each, since
// compilers evaluate arguments in different orders.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <numbers>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "support.hpp"

namespace release::v1_1 {

/// The numbers of any result, exactly.
template <class R>
std::string listed(const R& result) {
  if constexpr (requires { result.gradient; }) {
    return listed(result.value) + listed(result.gradient);
  } else if constexpr (requires { result.evaluations; }) {
    return text(result.value, result.error, result.evaluations, result.converged);
  } else if constexpr (requires { result.squares; }) {
    return listed(result.bins) + listed(result.sums) + listed(result.squares) +
           text(result.below, result.above, result.sum_below, result.sum_above);
  } else if constexpr (requires { result.sums; }) {
    return listed(result.sums) + listed(result.counts) + text(result.outside);
  } else if constexpr (requires { result.imag(); }) {
    return text(result.real(), result.imag());
  } else if constexpr (requires { result.begin(); }) {
    std::string all;
    for (const auto& one : result) all += listed(one);
    return all;
  } else {
    return text(result);
  }
}

/// `use` makes one call of the reducer.
template <class Reducer>
Job call(std::string name, const auto& use) {
  return {std::move(name), [=](const Target& target, const Options& options) {
            return listed(use(Reducer{target, options}));
          }};
}

template <class T>
std::string typed(const std::string& name) {
  return name + (sizeof(T) == 4 ? "-float" : "-double");
}

/// Sums `map(x, y)` over every bit pattern, 0 to 1, and the range where functions vary most.
template <class T>
Job function_job(const char* name, const auto& map) {
  return call<Sum<T>>(typed<T>(name), [=](const auto& sum) {
    return sum(indices(size), [=](auto i) {
      using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
      const auto hash = cast<std::uint64_t>(i) * 0x9E3779B97F4A7C15 >> (64 - 8 * sizeof(T));
      const auto any = clfold::bit_cast<T>(cast<Bits>(hash));
      const auto unit = cast<T>(i) / size;
      const auto wide = select(i % 4 == 2, unit * 12 - 6, unit * 200 - 100);
      return map(select(i % 4 == 0, any, select(i % 4 == 1, unit, wide)), unit * 9 - 3);
    });
  });
}

/// The fingerprint of each function's derivative at `x`.
template <class T>
auto slopes(const Value<T>& x, const auto&... function) {
  return std::array{fingerprint(derivative(function, x))...};
}

template <class T>
void add_functions(std::vector<Job>& jobs) {
  jobs.push_back(function_job<T>("angles", [](auto x, auto y) {
    return std::array{fingerprint(tan(x)),   fingerprint(asin(x)),     fingerprint(acos(x)),
                      fingerprint(atan(x)),  fingerprint(atan2(x, y)), fingerprint(sinh(x)),
                      fingerprint(cosh(x)),  fingerprint(tanh(x)),     fingerprint(asinh(x)),
                      fingerprint(acosh(x)), fingerprint(atanh(x))};
  }));
  jobs.push_back(function_job<T>("powers", [](auto x, auto y) {
    return std::array{fingerprint(exp2(x)),
                      fingerprint(expm1(x)),
                      fingerprint(log2(x)),
                      fingerprint(log10(x)),
                      fingerprint(log1p(x)),
                      fingerprint(cbrt(x)),
                      fingerprint(hypot(x, y)),
                      fingerprint(erf(x)),
                      fingerprint(lgamma(x)),
                      fingerprint(tgamma(x)),
                      fingerprint(round(x)),
                      fingerprint(fmod(x, y)),
                      fingerprint(copysign(y, select(isnan(x), 1, x))),
                      fingerprint(clamp(x, -1, 2)),
                      fingerprint(smooth_step(x, 3))};
  }));
  jobs.push_back(function_job<T>("complex-functions", [](auto x, auto y) {
    const ComplexValue<T> z{x, y};
    const auto quotient = ComplexValue<T>{y + 1, x * 2} / z;
    const auto power = exp(z);
    const auto turned = polar(y, x) * conj(z);
    return std::array{fingerprint(quotient.re), fingerprint(quotient.im), fingerprint(power.re),
                      fingerprint(power.im),    fingerprint(turned.re),   fingerprint(turned.im),
                      fingerprint(abs(z)),      fingerprint(arg(z)),      fingerprint(norm(z))};
  }));
}

template <class T>
void add_slopes(std::vector<Job>& jobs) {
  jobs.push_back(function_job<T>("slopes-arithmetic", [](auto at, auto y) {
    return slopes(
        at, [&](auto x) { return -(x * y) - x + (y + x * x); },
        [&](auto x) { return fma(x, x * y, x); }, [&](auto x) { return x / y; },
        [&](auto x) { return (x + y) / x; }, [](auto x) { return sqrt(x); },
        [&](auto x) { return select(x > y, x * x, x * 3) + floor(x) * x; },
        [&](auto x) { return fmod(x * 3, x + y) + round(x); },
        [&](auto x) { return cast<T>(cast<float>(x * y)); });
  }));
  jobs.push_back(function_job<T>("slopes-powers", [](auto at, auto y) {
    return slopes(
        at, [](auto x) { return exp(x); }, [](auto x) { return exp2(x); },
        [](auto x) { return expm1(x); }, [](auto x) { return log(x); },
        [](auto x) { return log2(x); }, [](auto x) { return log10(x); },
        [](auto x) { return log1p(x); }, [&](auto x) { return pow(x, y); },
        [&](auto x) { return pow(y, x); }, [](auto x) { return cbrt(x); },
        [&](auto x) { return hypot(x, x + y); });
  }));
  jobs.push_back(function_job<T>("slopes-angles", [](auto at, auto y) {
    return slopes(
        at, [](auto x) { return sin(x); }, [](auto x) { return cos(x); },
        [](auto x) { return tan(x); }, [](auto x) { return sinpi(x); },
        [](auto x) { return cospi(x); }, [](auto x) { return asin(x); },
        [](auto x) { return acos(x); }, [](auto x) { return atan(x); },
        [&](auto x) { return atan2(x, x + y); });
  }));
  jobs.push_back(function_job<T>("slopes-hyperbolic", [](auto at, auto /*y*/) {
    return slopes(
        at, [](auto x) { return sinh(x); }, [](auto x) { return cosh(x); },
        [](auto x) { return tanh(x); }, [](auto x) { return asinh(x); },
        [](auto x) { return acosh(x); }, [](auto x) { return atanh(x); });
  }));
  jobs.push_back(function_job<T>("slopes-special", [](auto at, auto /*y*/) {
    return slopes(
        at, [](auto x) { return erf(x); }, [](auto x) { return erfc(x); },
        [](auto x) { return normal_cdf(x); }, [](auto x) { return inverse_normal_cdf(x); },
        [](auto x) { return lgamma(x); }, [](auto x) { return tgamma(x); });
  }));
  jobs.push_back(call<Sum<T>>(typed<T>("slopes-gamma"), [](const auto& sum) {
    return sum(samples(size, Philox{1}), [](auto& rng) {
      const auto shape = rng.uniform() * 6 + 0.25;
      return slopes(shape, [&](auto a) { return rng.gamma(a); });
    });
  }));
}

/// These rules are the same text for both types.
inline void add_other_slopes(std::vector<Job>& jobs) {
  jobs.push_back(function_job<float>("slopes-kinks", [](auto /*x*/, auto y) {
    const auto at = y + 0.0001F;  // Off the kinks.
    return slopes(
        at, [](auto x) { return min(x * x, x * 3); }, [](auto x) { return max(x * x, x * 3); },
        [](auto x) { return abs(x) * x; }, [](auto x) { return copysign(x * x, x - 1); },
        [](auto x) { return clamp(x * x, 1, 2); }, [](auto x) { return smooth_step(x, 3); });
  }));
  jobs.push_back(function_job<float>("slopes-ties", [](auto /*x*/, auto y) {
    const auto at = floor(y);
    return slopes(
        at, [](auto x) { return min(x * x, x * 3); }, [](auto x) { return max(x * x, x * 3); },
        [](auto x) { return max(x, 0); }, [](auto x) { return abs(x); },
        [](auto x) { return copysign(x, x - 1); }, [](auto x) { return clamp(x, 1, 2); });
  }));
  jobs.push_back(function_job<float>("slopes-complex", [](auto at, auto y) {
    const auto quotient = [&](auto x) {
      return ComplexValue<float>{x * 2, x + y} / ComplexValue<float>{x - 1, x * y};
    };
    return slopes(
        at, [&](auto x) { return quotient(x).re; }, [&](auto x) { return quotient(x).im; });
  }));
  jobs.push_back(function_job<float>("slopes-second", [](auto at, auto y) {
    const auto slope = [](auto f) { return [=](auto x) { return derivative(f, x); }; };
    return slopes(at, slope([&](auto x) { return hypot(x, y); }),
                  slope([](auto x) { return sqrt(x * x * x); }));
  }));
  // A driver's function has bits of its own, but these derivatives do not depend on them.
  jobs.push_back(function_job<float>("slopes-driver", [](auto /*x*/, auto y) {
    const auto at = y / 7 + 0.0001F;
    return slopes(
        at, [](auto x) { return fast::asinpi(x); }, [](auto x) { return fast::acospi(x); },
        [](auto x) { return fast::atanpi(x); }, [](auto x) { return fast::atan2pi(x, x + 1); },
        [](auto x) { return fast::fmin(x * x, x * 3); },
        [](auto x) { return fast::fmax(x * x, x * 3); },
        [](auto x) { return fast::minmag(x * x, x * -0.5F); },
        [](auto x) { return fast::maxmag(x * x, x * -0.5F); },
        [](auto x) { return fast::fdim(x * 3, x * x); }, [](auto x) { return fast::mad(x, x, x); },
        [](auto x) { return fast::remainder(x * 9, x + 1); },
        [](auto x) { return fast::nextafter(x, x * 2) + fast::logb(x); });
  }));
  // These do, so it counts where they are equal to their formulas.
  jobs.push_back(function_job<float>("slopes-driver-formulas", [](auto /*x*/, auto y) {
    const auto x = y / 32 + 0.125F;
    const auto is = [&](auto f, auto formula) { return cast<float>(derivative(f, x) == formula); };
    const auto tangent = fast::tanpi(x);
    return std::array{
        is([](auto v) { return fast::exp10(v); }, fast::exp10(x) * std::numbers::ln10_v<float>),
        is([](auto v) { return fast::rsqrt(v); }, fast::rsqrt(x) * -0.5F / x),
        is([](auto v) { return fast::sqrt(v); }, 0.5F / fast::sqrt(x)),
        is([](auto v) { return fast::tanpi(v); },
           (tangent * tangent + 1) * std::numbers::pi_v<float>),
        is([&](auto v) { return fast::powr(v, y); }, y * pow(x, y - 1)),
        is([&](auto v) { return fast::divide(y, v); }, -fast::divide(y, x) * (1 / x)),
        is([](auto v) { return fast::native_sin(v); }, fast::native_cos(x))};
  }));
}

inline std::vector<float> rising(std::size_t count, float first, float step) {
  std::vector<float> values;
  values.reserve(count);
  for (std::size_t i = 0; i < count; ++i) values.push_back(first + step * static_cast<float>(i));
  return values;
}

/// One element alone moves each of the parameters, so that every bit of its derivative is seen.
Job reverse_job(const char* name, const auto& function) {
  return call<Sum<float>>(name, [=](const auto& sum) {
    return sum.gradient(indices(size), rising(32, 0.0625F, 0.02734375F), [=](auto i, auto p) {
      const auto y = function(p[i % 32]);
      return select(i % 157 == 0, y, 0);
    });
  });
}

inline constexpr auto payoff = [](auto& rng, auto p) {
  const auto end = loop(p.size(), 1.0F, [&](auto k, auto price) {
    const auto shock = rng.normal();
    const auto move = p[k] * shock;
    const auto growth = exp(move);
    return price * growth;
  });
  return max(end - 1, 0);
};

inline void add_gradients(std::vector<Job>& jobs) {
  jobs.push_back(reverse_job("reverse-arithmetic", [](auto x) {
    const auto root = sqrt(x);
    const auto below = x + 2;
    const auto ratio = root / below;
    return fma(ratio, x, root);
  }));
  jobs.push_back(reverse_job("reverse-functions", [](auto x) {
    const auto power = exp(x);
    const auto angle = sin(power);
    const auto chance = normal_cdf(angle);
    const auto raised = pow(chance, x);
    return log(raised);
  }));
  const auto source = samples(size, Philox{7});
  const auto sobol = replicates(3, samples(1024, Sobol{7}));
  const std::vector<float> few = rising(2, 0.125F, 0.0625F);
  const std::vector<float> many = rising(17, 0.03125F, 0.00390625F);
  const auto gradient = [&](const char* name, auto points, const std::vector<float>& parameters) {
    jobs.push_back(call<MonteCarlo<float>>(
        name, [=](const auto& run) { return run.gradient(points, parameters, payoff); }));
  };
  gradient("forward", source, few);
  gradient("forward-replicates", sobol, few);
  gradient("reverse-replicates", sobol, many);
  gradient("reverse", source, many);
  jobs.push_back(call<ExactSum<double>>("reverse-exact", [](const auto& sum) {
    return sum.gradient(midpoints(0.0, 1.0, size), std::array{0.5, 2.0}, [](auto x, auto p) {
      const auto line = p[0] * x;
      const auto miss = line - p[1];
      return miss * miss;
    });
  }));
}

struct Walker {
  Value<float> place;
  Value<int> steps;
};

inline void add_loops(std::vector<Job>& jobs) {
  jobs.push_back(job<Sum<float>>("loop-while", samples(size, Philox{1}), [](auto& rng) {
    const Walker end = loop_while(
        200, Walker{0, 0}, [](const Walker& now) { return abs(now.place) < 3; },
        [&](auto /*step*/, Walker now) {
          now.place += rng.normal();
          now.steps += 1;
          return now;
        });
    return std::array{fingerprint(end.place), cast<float>(end.steps), fingerprint(rng.uniform())};
  }));
  jobs.push_back(job<MonteCarlo<float>>("traced-count", samples(size, Threefry{2}), [](auto& rng) {
    const auto claims = rng.poisson(3.0);
    return loop(claims, 0.0F, [&](auto /*step*/, auto sum) { return sum + rng.exponential(); });
  }));
  jobs.push_back(job<Sum<double>>("branch-in-loop", samples(size, Philox{3}), [](auto& rng) {
    return fingerprint(loop(6, 0.0, [&](auto /*step*/, auto sum) {
      const auto jumps = rng.uniform() < 0.25;
      return sum + branch(jumps, [&] { return rng.normal(); }, [&] { return sum * 0.125; });
    }));
  }));
  jobs.push_back(job<Sum<float>>("private-array", samples(size, Mwc{4}), [](auto& rng) {
    PrivateArray<float> sums(6);
    loop(12, [&](auto /*step*/) {
      const auto side = rng.below(6);
      const auto amount = rng.uniform();
      sums.set(side, sums[side] + amount);
    });
    return loop(6, 0.0F, [&](auto k, auto most) { return max(most, sums[k]); });
  }));
  jobs.push_back(job<Sum<float>>("sobol-two-draws", samples(size, Sobol{1}), two_draws_a_step));
  jobs.push_back(job<Sum<float>>("brownian", samples(size, Sobol{5}), [](auto& rng) {
    const auto steps = rng.brownian(12);
    return fingerprint(loop(12, 0.0F, [&](auto k, auto level) { return level * 0.5F + steps[k]; }));
  }));
}

template <class T>
void add_distributions(std::vector<Job>& jobs) {
  jobs.push_back(call<Sum<T>>(typed<T>("continuous"), [](const auto& sum) {
    return sum(samples(size, Philox{6}), [](auto& rng) {
      const auto open = rng.uniform_open();
      return std::array{fingerprint(open),
                        fingerprint(rng.gamma(open * 4)),
                        fingerprint(rng.beta(0.5, 3)),
                        fingerprint(rng.chi_squared(3)),
                        fingerprint(rng.student_t(5)),
                        fingerprint(rng.noncentral_chi_squared(open * 2, 4))};
    });
  }));
  jobs.push_back(call<Sum<T>>(typed<T>("counts-and-vectors"), [](const auto& sum) {
    const Correlation<2> correlation{{1, -0.7}, {-0.7, 1}};
    return sum(samples(size, Philox{7}), [&](auto& rng) {
      const auto share = rng.uniform();
      const auto events = rng.poisson(share * 30);
      const auto wins = rng.binomial(60, share);
      const auto flat = rng.template direction<2>();
      const auto round = rng.template direction<3>();
      const auto high = rng.template direction<4>();
      const auto pair = rng.normals(correlation);
      return std::array{cast<T>(events),       cast<T>(wins),        fingerprint(flat[1]),
                        fingerprint(round[0]), fingerprint(high[3]), fingerprint(pair[1])};
    });
  }));
}

inline void add_look_ups(std::vector<Job>& jobs) {
  const Table places{std::vector{0.0F, 0.5F, 2.0F, 4.5F}};
  const Table heights{std::vector{10.0F, 20.5F, 40.25F, 8.125F}};
  const Discrete kinds{5, 0, 3, 2};
  jobs.push_back(job<Sum<float>>("interpolate", midpoints(-1.0, 5.0, size), [=](auto x) {
    return std::array{cast<float>(search(places, x)), fingerprint(interpolate(places, heights, x))};
  }));
  jobs.push_back(job<Sum<float>>("table-by-step", midpoints(-1.0, 1.0, size), [=](auto x) {
    return loop(heights.size(), 0.0F, [&](auto k, auto sum) { return fma(sum, x, heights[k]); });
  }));
  jobs.push_back(job<Sum<float>>("table-by-below", samples(size, Philox{8}),
                                 [=](auto& rng) { return heights[rng.below(4)]; }));
  jobs.push_back(job<Sum<float>>("table-by-pick", samples(size, Philox{9}),
                                 [=](auto& rng) { return heights[rng.pick(kinds)]; }));
  jobs.push_back(job<Sum<double>>("index-arithmetic", indices(size), [](auto i) {
    const auto row = i / 70;
    const auto column = i % 70;
    return std::array{(row - column) * 0.1, (i - 2500) * 0.3, (i / 64 + i % 8) * 0.7};
  }));
  jobs.push_back(job<Sum<int>>("signed-sum", indices(size),
                               [](auto i) { return (cast<int>(i) - 3000) * 11; }));
  jobs.push_back(call<Sum<float>>("complex-sum", [](const auto& sum) {
    return sum(midpoints(0.0, 3.0, size), [](auto x) { return polar(x, x * x); });
  }));
}

inline void add_estimates(std::vector<Job>& jobs) {
  const auto source = samples(size, Philox{10});
  const Table strikes{std::vector{90.0F, 100.0F, 110.0F}};
  const auto price = [](auto& rng) { return 100 * exp(0.2 * rng.normal() - 0.02); };
  const auto option = [=](auto end, auto k) { return max(end - strikes[k], 0); };
  jobs.push_back(call<Sum<float>>("sweep-sum", [=](const auto& sum) {
    return sum.sweep(source, 3, price, [](auto end, auto k) { return end / (k + 1); });
  }));
  jobs.push_back(call<MonteCarlo<float>>("sweep-tolerance", [=](const auto& run) {
    return run.sweep(samples(1U << 20U, Philox{11}), 3, price, option, Tolerance{.absolute = 0.1});
  }));
  jobs.push_back(call<Histogram<float>>("sweep-histogram", [=](const auto& histogram) {
    return histogram.sweep(source, 3, price, option, Bins{5, 1, 41});
  }));
  jobs.push_back(call<MonteCarlo<float>>("controlled", [=](const auto& run) {
    const auto both = [=](auto& rng) {
      const auto stock = price(rng);
      return std::pair{max(stock - 80, 0), stock};
    };
    return run.controlled(source, both, 100);
  }));
  jobs.push_back(
      job<MonteCarlo<float>>("replicates", replicates(4, samples(1024, Sobol{2})), price));
}

inline void add_keys(std::vector<Job>& jobs) {
  const auto source = samples(size, Philox{12});
  jobs.push_back(call<Tally<double>>("tally", [=](const auto& tally) {
    return tally(source, 5, [](auto& rng, auto& sums) {
      const auto key = rng.below(5);
      sums.add(key, exp(20 * rng.normal()));
    });
  }));
  jobs.push_back(call<Tally<float>>("tally-estimate", [=](const auto& tally) {
    return tally.estimate(source, 5, [](auto& rng, auto& visits) {
      loop(3, 2, [&](auto /*step*/, auto at) {
        const auto chance = rng.uniform();
        visits.add(at, chance);
        return select(chance < 0.5, at - 1, at + 1);
      });
    });
  }));
  jobs.push_back(call<Histogram<float>>("histogram-axes", [=](const auto& histogram) {
    const auto point = [](auto& rng) { return std::array{rng.exponential(), rng.normal()}; };
    return histogram(source, point, Edges::logarithmic(3, 0.125, 8), Bins{4, -2, 2});
  }));
  jobs.push_back(call<Histogram<double>>("histogram-weighted", [=](const auto& histogram) {
    const auto point = [](auto& rng) { return std::array{rng.normal(), rng.exponential()}; };
    return histogram.weighted(source, point, Bins{6, -2.1, 1.3});
  }));
}

inline void add_integrals(std::vector<Job>& jobs) {
  const auto peak = [](auto x) { return 1 / (0.0001 + (x - 0.3) * (x - 0.3)); };
  jobs.push_back(call<Integrate<double>>(
      "integral", [=](const auto& integrate) { return integrate(peak, 0, 1); }));
  jobs.push_back(call<Integrate<double>>("integral-breaks", [=](const auto& integrate) {
    return integrate(peak, Breaks{-2.0, 0.25, 1.0});
  }));
  jobs.push_back(call<Integrate<float>>("integral-family", [](const auto& integrate) {
    const auto decay = [](auto x, auto rate) {
      const auto root = sqrt(x);
      return exp(-rate * x) / root;
    };
    return integrate(decay, 0, INFINITY, std::vector{0.01F, 1.0F, 300.0F});
  }));
  jobs.push_back(call<Integrate<float>>("integral-outputs", [=](const auto& integrate) {
    return integrate([=](auto x) { return std::pair{peak(x), x * peak(x)}; }, 0, 1);
  }));
  const auto hill = [](auto x, auto y) {
    return 1 / (0.01 + (x - 0.3) * (x - 0.3) + (y - 0.6) * (y - 0.6));
  };
  jobs.push_back(call<Integrate<float>>("box", [=](const auto& integrate) {
    return integrate(hill, Box{{0, 0}, {1, 2}}, Sobol{3}, {.relative = 1e-3});
  }));
  jobs.push_back(call<Integrate<float>>("vegas", [=](const auto& integrate) {
    return integrate(hill, Box::unit(2), Vegas{1}, {.relative = 1e-3}, 1U << 16U);
  }));
}

inline std::vector<Job> all_jobs() {
  std::vector<Job> jobs;
  add_loops(jobs);
  add_distributions<float>(jobs);
  add_distributions<double>(jobs);
  add_look_ups(jobs);
  add_estimates(jobs);
  add_keys(jobs);
  add_integrals(jobs);
  add_gradients(jobs);
  add_functions<float>(jobs);
  add_functions<double>(jobs);
  add_slopes<float>(jobs);
  add_slopes<double>(jobs);
  add_other_slopes(jobs);
  return jobs;
}

}  // namespace release::v1_1
