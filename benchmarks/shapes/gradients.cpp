// Gradients inside a map and Jacobians, beside the value alone, a call for each output, and
// derivatives that are written by hand in OpenMP.
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <clfold/clfold.hpp>
#include <cstring>
#include <numeric>

#include "../support/record.hpp"
#include "../support/seeded.hpp"

namespace {

using namespace clfold;
using Numbers = std::vector<double>;
using Side = std::function<Numbers()>;

std::size_t scaled(std::size_t size) { return device().is_cpu() ? size : 32 * size; }

/// A peer with no `tolerance` computes something else.
void compare(const char* work, const Side& ours, const char* name, const Side& peer,
             double tolerance = 0) {
  Numbers own;
  Numbers other;
  const auto agree = [&] {
    double size = 0;
    double miss = 0;
    for (std::size_t i = 0; tolerance != 0 && i < own.size(); ++i) {
      size = std::max(size, std::fabs(other.at(i)));
      miss += std::fabs(own[i] - other[i]) / static_cast<double>(own.size());
    }
    return miss <= tolerance * size;
  };
  speed::compare(
      {work, "", name}, [&] { own = ours(); }, [&] { other = peer(); },
      std::string(name).ends_with("OpenMP") ? speed::Threads::all : speed::Threads::own, agree);
}

// Chains of 2 x 4 gradient steps, each on 1,000 rows of 10.
constexpr std::size_t rows = 1000;
constexpr std::size_t columns = 10;
constexpr float rate = 1e-4F;
using Point = std::array<Value<float>, columns>;

/// `slopes(x)` gives the value and the gradient.
template <class Slopes>
Side chains(Slopes slopes, std::size_t count = scaled(512)) {
  return [slopes, count] {
    const auto chain = [&](auto i) {
      Point start;
      start.fill(cast<float>(i % 64) / 640);
      const auto step = [&](auto /*number*/, auto state) {
        const auto [value, slope] = slopes(state.second);
        for (std::size_t k = 0; k < columns; ++k) state.second[k] -= rate * slope[k];
        return std::pair{state.first + value, state.second};
      };
      const auto steps = [&](auto /*number*/, auto state) { return loop(4, state, step); };
      return loop(2, std::pair{Value<float>(0.F), start}, steps).first;
    };
    return Numbers{Sum<float>{}(indices(count), chain)};
  };
}

template <class F>
void compare_with_value(const char* work, const F& f, std::size_t count = scaled(512)) {
  const auto value = [f](const Point& x) {
    Point same;
    same.fill(f(x));
    return std::pair{same[0], same};
  };
  compare(work, chains([f](const Point& x) { return value_and_gradient(f, x); }, count),
          "the value alone", chains(value, count));
}

/// Sixteen chains side by side.
Numbers least_squares_chains(const speed::Aligned<float>& data) {
  using Lanes = float __attribute__((vector_size(64)));
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (std::size_t first = 0; first < scaled(512); first += 16) {
    Lanes x[columns];  // NOLINT(modernize-avoid-c-arrays): a template would drop the attribute.
    for (Lanes& own : x) {
      for (std::size_t i = 0; i < 16; ++i) own[i] = static_cast<float>((first + i) % 64) / 640;
    }
    for (int step = 0; step < 8; ++step) {
      Lanes value{};
      Lanes slope[columns]{};  // NOLINT(modernize-avoid-c-arrays)
      for (std::size_t j = 0; j < rows; ++j) {
        Lanes miss = Lanes{} - 1;
        for (std::size_t k = 0; k < columns; ++k) miss += x[k] * data[j * columns + k];
        value += miss * miss;
        for (std::size_t k = 0; k < columns; ++k) slope[k] += miss * data[j * columns + k];
      }
      for (std::size_t k = 0; k < columns; ++k) x[k] -= 2 * rate * slope[k];
      for (std::size_t i = 0; i < 16; ++i) total += value[i];
    }
  }
  return {total};
}

void inside_a_map() {
  const speed::Aligned<float> data = speed::seeded_values<float>(1, rows * columns);
  const Table<float> table(data);
  const auto predictor = [table](const Point& x, auto j) {
    Value<float> z = -1.F;
    for (std::size_t k = 0; k < columns; ++k) z += x[k] * table[j * columns + k];
    return z;
  };
  const auto summed = [=](auto loss) {
    return [=](const Point& x) {
      return loop(rows, 0.F, [&](auto j, auto sum) { return sum + loss(predictor(x, j)); });
    };
  };
  const auto logistic = summed([](auto z) { return softplus(z); });
  const auto squares = summed([](auto z) { return z * z; });
  const auto automatic = [](const auto& f) {
    return chains([f](const Point& x) { return value_and_gradient(f, x); });
  };
  compare_with_value("value_and_gradient, logistic by loop", logistic);
  const auto by_over = [=](const Point& x) {
    return Sum<float>::over(rows, [&](auto j) { return softplus(predictor(x, j)); });
  };
  compare_with_value("value_and_gradient, logistic by over", by_over);
  compare_with_value("value_and_gradient, logistic by over, few chains", by_over,
                     device().is_cpu() ? 3 : 1000);
  const auto by_merge = [=]<class Op>(Op /*op*/) {
    return [=](const Point& x) {
      return Reduce<float, auto_width, Op>::over(rows, [&](auto j) { return predictor(x, j); });
    };
  };
  compare_with_value("value_and_gradient, LogSumExp::over", by_merge(op::LogSumExp{}));
  compare_with_value("value_and_gradient, Max::over", by_merge(op::Max{}));
  compare_with_value("value_and_gradient, k-means", [=](const Point& x) {
    return Sum<float>::over(rows, [&](auto j) {
      return Min<float>::over(columns, [&](auto k) {
        const auto miss = element_at(x, k) + cast<float>(k) / 8 - table[j];
        return miss * miss;
      });
    });
  });
  compare(
      "value_and_gradient, squares", automatic(squares), "by hand in OpenMP",
      [&] { return least_squares_chains(data); }, 1e-4);
  compare_with_value("value_and_gradient, a recurrence", [=](const Point& x) {
    const auto step = [&](auto j, auto state) {
      const auto z = predictor(x, j);
      const auto variance = 0.8F * state[1] + 0.1F * z * z + 0.1F;
      return std::array{state[0] + (log(variance) + z * z / variance) / 64, variance};
    };
    return loop(rows, std::array{0.F, 1.F}, step)[0];
  });
}

template <class Results>
Numbers numbers_in(const Results& results) {
  Numbers all;
  for (const auto& one : results) {
    all.push_back(one.value);
    all.insert(all.end(), one.gradient.begin(), one.gradient.end());
  }
  return all;
}

/// A likelihood with a sum inside each element. More than 16 parameters go in reverse.
void through_over(const char* work, std::size_t count) {
  const Table<float> table(speed::seeded_values<float>(6, rows));
  const std::vector<float> at(count, 0.25F);
  const auto map = [&](auto i, const auto& p) {
    const auto shift = p[0] * cast<float>(i % 64) / 64;
    return Sum<float>::over(
        rows, [&](auto j) { return softplus(shift + table[j] * (p[1] + p[2] * table[j])); });
  };
  const auto source = indices(scaled(3000));
  compare(
      work, [&] { return Numbers{Sum<float>{}.gradient(source, at, map).value}; },
      "the value alone",
      [&] { return Numbers{Sum<float>{}(source, [&](auto i) { return map(i, at); })}; }, 1e-6);
}

/// The first four moments of a polynomial with six coefficients.
template <class T>
void moments(const char* work, std::size_t count) {
  const speed::Aligned<T> data = speed::seeded_values<T>(2, count);
  const Buffer<T> buffer(data);
  const std::array<T, 6> at{0.5, -0.25, 0.75, 0.125, -0.5, 0.25};
  const auto map = [](auto x, auto p) {
    auto y = p[5];
    for (std::size_t k = 5; k-- > 0;) y = fma(y, x, p[k]);
    return std::array{y, y * y, y * y * y, y * y * (y * y)};
  };
  const Side ours = [&] { return numbers_in(Sum<T>{}.gradient(buffer, at, map)); };
  const Side each = [&] {
    const auto one = [&]<std::size_t K>() {
      return Sum<T>{}.gradient(buffer, at, [&](auto x, auto p) { return map(x, p)[K]; });
    };
    return numbers_in(std::array{one.template operator()<0>(), one.template operator()<1>(),
                                 one.template operator()<2>(), one.template operator()<3>()});
  };
  const Side by_hand = [&] {
    using Lanes [[gnu::vector_size(64)]] = T;
    constexpr std::size_t width = 64 / sizeof(T);
    constexpr std::size_t block = 1000 * width;
    Numbers total(28);
    double* sums = total.data();
#pragma omp parallel for reduction(+ : sums[ : 28])
    for (std::size_t first = 0; first < count; first += block) {
      Lanes own[28]{};  // NOLINT(modernize-avoid-c-arrays)
      for (std::size_t i = first; i < std::min(first + block, count); i += width) {
        Lanes x;
        std::memcpy(&x, &data[i], sizeof x);
        Lanes y = Lanes{} + at[5];
        for (std::size_t k = 5; k-- > 0;) y = y * x + at[k];
        Lanes lower = Lanes{} + 1;
#pragma GCC unroll 4
        for (std::size_t m = 0; m < 4; ++m, lower *= y) {
          own[7 * m] += lower * y;
          Lanes slope = lower * static_cast<T>(m + 1);
#pragma GCC unroll 6
          for (std::size_t k = 0; k < 6; ++k, slope *= x) own[7 * m + 1 + k] += slope;
        }
      }
      for (std::size_t i = 0; i < 28 * width; ++i) sums[i / width] += own[i / width][i % width];
    }
    return total;
  };
  compare(work, ours, "a call for each output", each, 1e-5);
  compare(work, ours, "by hand in OpenMP", by_hand, 1e-4);
}

/// The squares of a curve, by the key of each point.
void tallied_curve(const char* work, std::size_t nodes) {
  constexpr std::size_t keys = 24;
  const std::size_t count = scaled(700'000);
  const speed::Aligned<double> data = speed::seeded_values<double>(3, count);
  const Buffer<double> buffer(data);
  const speed::Aligned<double> at = speed::seeded_values<double>(4, nodes);
  const auto last = static_cast<double>(nodes - 1);
  const auto square = [&](auto x, auto p) {
    const auto k = cast<int>(x * last);
    const auto y = p[k] + (x * last - k) * (p[k + 1] - p[k]);
    return y * y;
  };
  const auto key_of = [](auto x) { return cast<int>(x * 1e6) % int{keys}; };
  const Side ours = [&] {
    const auto body = [&](auto x, auto& tally, auto p) { tally.add(key_of(x), square(x, p)); };
    return numbers_in(Tally<double>{}.gradient(buffer, keys, at, body));
  };
  const Side each = [&] {
    std::vector<Differentiated<double>> all;
    for (int key = 0; key < int{keys}; ++key) {
      const auto map = [&](auto x, auto p) { return select(key_of(x) == key, square(x, p), 0); };
      all.push_back(Sum<double>{}.gradient(buffer, at, map));
    }
    return numbers_in(all);
  };
  const Side by_hand = [&] {
    Numbers total(keys * (nodes + 1));
    double* sums = total.data();
#pragma omp parallel for reduction(+ : sums[ : keys * (nodes + 1)])
    for (std::size_t i = 0; i < count; ++i) {
      const auto k = static_cast<std::size_t>(data[i] * last);
      const double share = data[i] * last - static_cast<double>(k);
      const double y = at[k] + share * (at[k + 1] - at[k]);
      double* own = sums + static_cast<std::size_t>(data[i] * 1e6) % keys * (nodes + 1);
      own[0] += y * y;
      own[k + 1] += 2 * y * (1 - share);
      own[k + 2] += 2 * y * share;
    }
    return total;
  };
  compare(work, ours, "a call for each output", each, 1e-11);
  compare(work, ours, "by hand in OpenMP", by_hand, 1e-11);
}

/// Damped waves, whose members are their frequencies.
void family(const char* work, std::size_t count, bool has_call_for_each) {
  Numbers members(count);
  for (std::size_t i = 0; i < count; ++i) members[i] = 1 + 9 * speed::seeded_uniform<double>(5, i);
  const std::array at{1.5, 0.7, 0.3};
  const auto wave = [](auto x, auto w, auto p) {
    return p[0] * exp(-p[1] * x) * cos(w * x + p[2]);
  };
  const auto append = [](Numbers& all, const Differentiated<Integral<double>>& one) {
    all.push_back(one.value.value);
    for (const Integral<double>& slope : one.gradient) all.push_back(slope.value);
  };
  const Side ours = [&] {
    Numbers all;
    for (const auto& one : Integrate<double>{}.gradient(wave, 0, 3, members, at)) append(all, one);
    return all;
  };
  const Side each = [&] {
    Numbers all;
    for (const double w : members)
      append(all,
             Integrate<double>{}.gradient([&](auto x, auto p) { return wave(x, w, p); }, 0, 3, at));
    return all;
  };
  const Side by_hand = [&] {
    Numbers all(4 * count);
#pragma omp parallel for schedule(dynamic, 8)
    for (std::size_t i = 0; i < count; ++i) {
      // Two complex integrals give all four.
      const auto moment = [&](bool is_first) {
        const auto f = [&](double x) {
          return std::polar(std::exp(-at[1] * x) * (is_first ? x : 1), members[i] * x + at[2]);
        };
        return boost::math::quadrature::gauss_kronrod<double, 21>::integrate(f, 0.0, 3.0, 15,
                                                                             1e-10);
      };
      const std::complex<double> plain = moment(false);
      all[4 * i] = at[0] * plain.real();
      all[4 * i + 1] = plain.real();
      all[4 * i + 2] = -at[0] * moment(true).real();
      all[4 * i + 3] = -at[0] * plain.imag();
    }
    return all;
  };
  if (has_call_for_each) compare(work, ours, "a call for each output", each, 1e-9);
  compare(work, ours, "Boost.Math in OpenMP", by_hand, 1e-9);
}

void time_gradients(const speed::Arguments& /*arguments*/) {
  inside_a_map();
  through_over("gradient through over, forward", 3);
  through_over("gradient through over, reverse", 20);
  moments<float>("Jacobian of a Sum, 4 by 6", scaled(3'200'000));
  tallied_curve("Jacobian of a Tally, 24 by 7", 7);
  tallied_curve("Jacobian of a Tally, 24 by 300", 300);
  family("gradients of 70 integrals", 70, true);
  family("gradients of many integrals", scaled(9000), false);
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Derivatives", time_gradients, {{"--seconds", "0.12"}});
}
