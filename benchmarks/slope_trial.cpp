// The share of seeded compositions whose slopes are right to 4 digits, over the whole range.
#include <cstdio>

#include "support/compositions.hpp"

namespace {

template <class T>
void report(const char* type) {
  compositions::Score total;
  for (std::uint64_t seed = 100; seed < 115; ++seed) {
    const compositions::Score score = compositions::score<T>(seed, 20, 200);
    total.cases += score.cases;
    for (std::size_t mode = 0; mode < 2; ++mode) total.right[mode] += score.right[mode];
  }
  const auto share = [&](std::size_t mode) {
    return 100 * static_cast<double>(total.right[mode]) / static_cast<double>(total.cases);
  };
  std::printf("%s: %zu cases, %.2f%% forward, %.2f%% in reverse\n", type, total.cases, share(0),
              share(1));
}

}  // namespace

int main() try {
  report<float>("float");
  report<double>("double");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
