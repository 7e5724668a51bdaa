#include "support/test.hpp"

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;

namespace {

/// |x - c|^p, and `jump` more above c.
auto cusp(double c, double p, double jump = 0) {
  return [=](auto x) { return pow(abs(x - c), p) + select(x > c, jump, 0.0); };
}

void check_right(const Integral<double>& result, double exact) {
  CHECK(result.converged);
  CHECK(std::abs(result.value - exact) <= result.error);
}

}  // namespace

TEST_CASE("breaks settle singularities, jumps and kinks, in any order and direction") {
  const Integrate<double> integrate;
  const double root = 2 * (std::sqrt(0.3) + std::sqrt(0.7));
  CHECK(!integrate(cusp(0.3, -0.5), 0, 1).converged);
  check_right(integrate(cusp(0.3, -0.5), Breaks{0.0, 0.3, 1.0}), root);
  check_right(integrate(cusp(0.3, -0.5), Breaks{1, 0.3, 0.9, 0.3, 0, 0}), -root);
  constexpr Tolerance usual = Integrate<double>::default_tolerance;
  constexpr std::uint64_t cap = 8000;  // Too low for a cross-check, which would hide the saving.
  const auto kink = integrate(cusp(0.3, 1, 2), Breaks(std::vector{0.0, 0.3, 1.0}), usual, cap);
  check_right(kink, 0.29 + 1.4);
  CHECK(kink.evaluations < integrate(cusp(0.3, 1, 2), 0, 1, usual, cap).evaluations);
  CHECK(integrate(cusp(0, -1), Breaks{-1, 0, 1}).shortfall == Shortfall::singularity);
  CHECK(integrate(cusp(0, 1), Breaks{2, 2, 2}).evaluations == 0);

  CHECK_THROWS_NAMING(InvalidArgument, "two limits", integrate(cusp(0, 1), Breaks{1}));
  CHECK_THROWS_NAMING(InvalidArgument, "outside the limits",
                      integrate(cusp(0, 1), Breaks{0, 2, 1}));
  CHECK_THROWS_NAMING(InvalidArgument, "NaN", integrate(cusp(0, 1), Breaks{0, NAN, 1}));
}

TEST_CASE("the tolerance is for the sum of the pieces, even where they cancel") {
  const auto result =
      Integrate<double>{}(cusp(0, -0.75, -7.99), Breaks{-1, 0, 1}, {.relative = 1e-6});
  check_right(result, 0.01);
  CHECK(result.error <= 1e-8);
}

TEST_CASE("breaks serve infinite limits, families and gradients" * test::is_long) {
  const Integrate<double> integrate;
  const auto tent = [](auto x, auto rate) { return exp(-rate * abs(x - 1000)); };
  const Breaks line{-HUGE_VAL, 1000, HUGE_VAL};
  const auto family = integrate(tent, line, std::vector{0.5, 4.0});
  check_right(family[0], 4);
  check_right(family[1], 0.5);
  const auto slope =
      integrate.gradient([&](auto x, auto p) { return tent(x, p[0]); }, line, std::array{2.0});
  check_right(slope.gradient[0], -0.5);
}

TEST_CASE("each of several outputs has the bits of its own call, for fewer evaluations" *
          test::is_long) {
  const auto moment = [](auto x, auto k) { return pow(x, k) * exp(-x); };
  const auto all = [&](auto x) {
    return std::array{moment(x, 0.5), moment(x, 1.0), moment(x, 6.0)};
  };
  Report report;
  const auto results = Integrate<double>{Options{.report = &report}}(all, 0, INFINITY);
  std::uint64_t apart = 0;
  for (std::size_t k = 0; k < 3; ++k) {
    const double power = std::array{0.5, 1.0, 6.0}[k];
    const auto alone = Integrate<double>{}([&](auto x) { return moment(x, power); }, 0, INFINITY);
    check_right(results[k], std::tgamma(power + 1));
    CHECK(results[k].value == alone.value);
    CHECK(results[k].error == alone.error);
    apart += alone.evaluations;
  }
  CHECK(report.shares[0].elements < apart / 2);

  const auto [one, two] =
      Integrate<float>{}([](auto x) { return std::pair{x, x * x}; }, 0, 3, Rule::simpson, 8);
  CHECK(one.value == doctest::Approx(4.5));
  CHECK(two.value == doctest::Approx(9));
}

TEST_CASE("an adaptive integral resumes, and its progress covers all rounds") {
  const test::Scratch folder;
  const Checkpoint file(folder.path("adaptive"), 0);
  const auto f = cusp(0, -0.75);
  const Tolerance fine{.relative = 1e-9};
  const auto expected = Integrate<double>{}(f, 0, 1, fine);
  Report report;
  std::vector<Progress> seen;
  const Options options{.progress = [&](const Progress& now) { seen.push_back(now); },
                        .report = &report,
                        .checkpoint = file};
  const auto rough = Integrate<double>{options}(f, 0, 1, {.relative = 1e-3});
  CHECK(rough.evaluations < expected.evaluations);

  seen.clear();
  const auto resumed = Integrate<double>{test::twins(2), options}(f, 0, 1, fine);
  CHECK(resumed.value == expected.value);
  CHECK(resumed.evaluations == expected.evaluations);
  CHECK(report.resumed > rough.evaluations / 2);
  CHECK(std::ranges::is_sorted(seen, {}, &Progress::done));
  CHECK(seen.back().done == expected.evaluations);
  CHECK(seen.back().seconds_left == 0);
  CHECK(Integrate<double>{options}(f, 0, 1, fine).error == expected.error);
  CHECK(report.resumed == expected.evaluations);

  const std::string bytes = test::read_bytes(file.path());
  CHECK_THROWS_NAMING(InvalidArgument, "another job", Integrate<double>{options}(f, 0, 2));
  CHECK_THROWS_NAMING(InvalidArgument, "another job",
                      Integrate<double>{options}(cusp(0, -0.5), 0, 1));
  CHECK(test::read_bytes(file.path()) == bytes);
  CHECK_THROWS_NAMING(InvalidArgument, "cannot write",
                      Integrate<double>{Options{.checkpoint = folder.path("no/file")}}(f, 0, 1));
}
