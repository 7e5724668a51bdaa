// A bootstrap and a permutation test of Darwin's maize plants, beside the exact answers.
#include "jobs/bootstrap.hpp"

#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "support/example.hpp"

int main(int argc, char** argv) {
  CLI::App app{"Resamples the differences in height of Darwin's 15 pairs of plants."};
  std::uint64_t count = 4'000'000;
  example::add_count(app, "--resamples", count, "Resamples of each kind");
  return example::run(app, argc, argv, [&] {
    using namespace clfold;
    const std::vector<float> differences{49, -67, 8,  16, 6,  23, 28, 41,
                                         14, 29,  56, 24, 75, 60, -48};
    const Buffer<float> means = resampling::bootstrap_means(Table(differences), count);
    const std::vector<float> interval = Quantiles<float>{}(means, {0.025, 0.975});
    const auto seen = Moments<float>{}(differences);
    std::printf("mean %.2f, with the 95%% interval %.2f to %.2f\n", seen.mean, interval[0],
                interval[1]);

    // Over all resamples, the mean's variance is the data's own times (n - 1) / n^2.
    const auto variance =
        MonteCarlo<float>{}(means, [&](auto mean) { return pow(mean - seen.mean, 2); });
    const bool agree = example::compare("its variance", variance, seen.variance * 14 / 225);
    // Fisher counted 1,726 among all 32,768 flips.
    const Estimate<float> p = resampling::paired_p_value(differences, count);
    return example::compare("p-value", p, 1726.0 / 32768) && agree ? 0 : example::failure_status;
  });
}
