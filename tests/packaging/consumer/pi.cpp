// A user's program.
#include <clfold/clfold.hpp>
#include <cstdio>

static_assert(CLFOLD_VERSION >= 10200);

int main() try {
  using namespace clfold;
  constexpr int steps = 10'000'000;
  const double sum =
      Reduce<double, 16>{}(midpoints(0.0, 1.0, steps), [](auto x) { return 4 / (1 + x * x); });
  std::printf("%.12f\n", sum / steps);
} catch (const clfold::Error& error) {
  std::puts(error.what());
  return 1;
}
