// Prices American puts and Bermudan calls by regression, beside published values.
#include "jobs/american.hpp"

#include <array>
#include <clfold/clfold.hpp>
#include <cstddef>
#include <cstdint>

#include "support/example.hpp"

namespace {

using namespace clfold;

/// A call on the greatest of several assets.
struct MaximumCall {
  float strike;

  /// The three greatest prices. With two assets the last is 0, and the fit leaves it out.
  static auto leaders(const auto& prices) {
    std::array<Value<float>, 3> top{0, 0, 0};
    for (auto price : prices) {
      for (auto& place : top) {
        const auto lower = min(place, price);
        place = max(place, price);
        price = lower;
      }
    }
    return top;
  }
  [[nodiscard]] auto payoff(const auto& prices) const {
    return max(leaders(prices)[0] - strike, 0);
  }
  static std::array<Value<float>, 11> basis(const auto& prices) {
    const auto [a, b, c] = leaders(prices);
    return {1, a, b, c, a * a, a * b, b * b, a * a * a, a * a * b, a * b * b, b * b * b};
  }
};

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Prices options with early exercise by Longstaff and Schwartz's method."};
  std::uint64_t paths = 400'000;
  example::add_count(app, "--paths", paths, "Paths for each option");
  return example::run(app, argc, argv, [&] {
    bool agree = true;
    // Longstaff and Schwartz (2001), table 1. A fitted rule is a little worse than the best one.
    const auto put = [&](const char* name, float spot, float volatility, int years, double known) {
      const american::Market market{spot,      0.06F, 0, volatility, static_cast<float>(years),
                                    50 * years};
      agree = example::compare(name, american::price<1>(american::Put{40}, market, paths), known,
                               0.01) &&
              agree;
    };
    put("put 36 0.2 1", 36, 0.2F, 1, 4.478);
    put("put 36 0.2 2", 36, 0.2F, 2, 4.840);
    put("put 36 0.4 1", 36, 0.4F, 1, 7.101);
    put("put 36 0.4 2", 36, 0.4F, 2, 8.508);
    put("put 40 0.2 1", 40, 0.2F, 1, 2.314);
    put("put 40 0.2 2", 40, 0.2F, 2, 2.885);
    put("put 40 0.4 1", 40, 0.4F, 1, 5.312);
    put("put 40 0.4 2", 40, 0.4F, 2, 6.920);

    // Andersen and Broadie (2004) bound these by 13.892 and 13.934, and by 26.109 and 26.292.
    const american::Market market{100, 0.05F, 0.1F, 0.2F, 3, 9};
    const MaximumCall call{100};
    agree =
        example::compare("greatest of 2", american::price<2>(call, market, paths), 13.913, 0.021) &&
        agree;
    agree =
        example::compare("greatest of 5", american::price<5>(call, market, paths), 26.2, 0.092) &&
        agree;
    return agree ? 0 : example::failure_status;
  });
}
