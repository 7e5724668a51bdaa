// The portable functions beside SLEEF's: processor time for each element of a sum.
#include <cstdio>

#if defined(__AVX2__) && __has_include(<sleef.h>)
#include <immintrin.h>
#include <sleef.h>

#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstring>
#include <ctime>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

// SLEEF's name for a function on the widest vectors of this machine.
#ifdef __AVX512F__
#define SLEEF_FLOAT(name, grade) Sleef_##name##f16_##grade##avx512f
#define SLEEF_DOUBLE(name, grade) Sleef_##name##d8_##grade##avx512f
#else
#define SLEEF_FLOAT(name, grade) Sleef_##name##f8_##grade##avx2
#define SLEEF_DOUBLE(name, grade) Sleef_##name##d4_##grade##avx2
#endif

namespace {

constexpr std::size_t count = std::size_t{1} << 22U;
constexpr std::size_t rounds = 9;

/// The second argument of a binary function, which costs no second array.
auto second(const auto& x) { return x / 8 + 3; }

template <class T, class Result, class Vector, class... More>
double sleef_sum(const std::vector<T>& x, Result (*function)(Vector, More...)) {
  constexpr std::size_t lanes = sizeof(Vector) / sizeof(T);
  constexpr std::size_t stretch = 4096;
  double total = 0;
  for (std::size_t first = 0; first < count; first += stretch) {
    Vector sum{};
    for (std::size_t i = first; i < first + stretch; i += lanes) {
      Vector v;
      std::memcpy(&v, &x[i], sizeof v);
      sum += function(v, More(second(v))...);
    }
    for (std::size_t lane = 0; lane < lanes; ++lane) total += sum[lane];
  }
  return total;
}

/// Prints the median time of each. They take turns, so that a busy machine meets all alike.
void time_in_turns(const std::vector<std::function<double()>>& sums) {
  const double expected = sums[0]();
  std::vector<std::vector<double>> times(sums.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const std::clock_t start = std::clock();  // Of all threads.
      const double sum = sums[i]();
      times[i].push_back(static_cast<double>(std::clock() - start) * 1e9 / CLOCKS_PER_SEC / count);
      if (!(std::fabs(sum - expected) < 1e-5 * (count + std::fabs(expected)))) {
        throw std::runtime_error("the sums differ");
      }
    }
  }
  for (std::vector<double>& own : times) {
    std::ranges::sort(own);
    std::printf(" %.2f |", own[rounds / 2]);
  }
  if (sums.size() == 2) std::printf(" |");
}

template <class T>
void compare(double low, double high, const auto& map, auto... peers) {
  std::mt19937_64 engine(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  std::uniform_real_distribution<double> spread(low, high);
  std::vector<T> x(count);
  for (T& one : x) one = static_cast<T>(spread(engine));
  const clfold::Buffer<T> buffer(x);
  time_in_turns({[&]() -> double { return clfold::Sum<T>{}(buffer, map); },
                 [&, peers] { return sleef_sum(x, peers); }...});
}

}  // namespace

// The arguments after the range are SLEEF's functions for float, and then for double.
#define ROW(name, arguments, low, high, floats, doubles)                  \
  do {                                                                    \
    const auto map = [](auto x) { return clfold::name arguments; };       \
    std::printf("| `%s` | %g to %g |", #name, double{low}, double{high}); \
    compare<float>(low, high, map, UNWRAP floats);                        \
    compare<double>(low, high, map, UNWRAP doubles);                      \
    std::printf("\n");                                                    \
  } while (false)
#define UNWRAP(...) __VA_ARGS__
#define ONE_GRADE(name, arguments, low, high, grade) \
  ROW(name, arguments, low, high, (SLEEF_FLOAT(name, grade)), (SLEEF_DOUBLE(name, grade)))
#define TWO_GRADES(name, arguments, low, high, grade)                                 \
  ROW(name, arguments, low, high, (SLEEF_FLOAT(name, grade), SLEEF_FLOAT(name, u35)), \
      (SLEEF_DOUBLE(name, grade), SLEEF_DOUBLE(name, u35)))

int main() try {
  std::printf("Nanoseconds an element on %s\n\n", clfold::device().name().c_str());
  std::printf(
      "| function | x | `float` | SLEEF 1 ulp | SLEEF 3.5 ulp | `double` | SLEEF 1 ulp | SLEEF 3.5 "
      "ulp |\n| --- | --- | --- | --- | --- | --- | --- | --- |\n");
  ONE_GRADE(exp, (x), -10, 10, u10);
  TWO_GRADES(log, (x), 0.01, 100, u10);
  TWO_GRADES(sin, (x), -10, 10, u10);
  TWO_GRADES(tan, (x), -1.5, 1.5, u10);
  TWO_GRADES(asin, (x), -1, 1, u10);
  TWO_GRADES(acos, (x), -1, 1, u10);
  TWO_GRADES(atan, (x), -10, 10, u10);
  TWO_GRADES(atan2, (x, second(x)), -10, 10, u10);
  TWO_GRADES(sinh, (x), -5, 5, u10);
  TWO_GRADES(cosh, (x), -5, 5, u10);
  TWO_GRADES(tanh, (x), -5, 5, u10);
  ONE_GRADE(asinh, (x), -10, 10, u10);
  ONE_GRADE(acosh, (x), 1, 10, u10);
  ONE_GRADE(atanh, (x), -0.99, 0.99, u10);
  TWO_GRADES(exp2, (x), -10, 10, u10);
  ONE_GRADE(expm1, (x), -5, 5, u10);
  TWO_GRADES(log2, (x), 0.01, 100, u10);
  ONE_GRADE(log10, (x), 0.01, 100, u10);
  ONE_GRADE(log1p, (x), -0.9, 10, u10);
  TWO_GRADES(cbrt, (x), -100, 100, u10);
  TWO_GRADES(hypot, (x, second(x)), -10, 10, u05);
  ONE_GRADE(erf, (x), -3, 3, u10);
  ONE_GRADE(lgamma, (x), 0.01, 30, u10);
  ONE_GRADE(tgamma, (x), 0.01, 10, u10);
  ONE_GRADE(fmod, (x, second(x)), 1, 100, );
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
#else
int main() {
  std::fputs("this comparison needs SLEEF, and a processor with AVX2\n", stderr);
  return 1;
}
#endif
