#include "support/test.hpp"

#include <boost/multiprecision/cpp_int.hpp>
#include <filesystem>
#include <map>
#include <stop_token>

using namespace clfold;

namespace {

using Whole = boost::multiprecision::cpp_int;
const std::array launches{Launch{.shape = Shape::cpu}, Launch{.shape = Shape::gpu}};

/// A sum in units of 2^-1074, rounded by comparing it with neighbouring numbers.
template <class T>
struct Oracle {
  static Whole units(double x) {
    int exponent = 0;
    const Whole mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(x, &exponent), 53));
    return mantissa * (Whole(1) << (exponent + 1074)) / (Whole(1) << 53);
  }

  [[nodiscard]] T nearest() const {
    if (sum == 0) return 0;
    const Whole size = abs(sum);
    const int dropped = std::max(static_cast<int>(msb(size)) - 52, 0);
    T best =
        static_cast<T>(std::ldexp(static_cast<double>(Whole(size >> dropped)), dropped - 1074));
    for (const T other : {std::nextafter(best, T{0}), std::nextafter(best, 2 * best)}) {
      const Whole gain = abs(units(best) - size) - abs(units(other) - size);
      if (gain > 0 || (gain == 0 && test::bits(other) % 2 == 0)) best = other;
    }
    return sum < 0 ? -best : best;
  }

  Whole sum;
  std::uint64_t count = 0;
};

/// Full mantissas of both signs over `binades`, on keys of which one is hot.
template <class T>
void check_random(const Options& options, std::uint32_t keys, int binades) {
  CAPTURE(keys);
  CAPTURE(binades);
  std::mt19937_64 random(keys);
  std::vector<std::uint32_t> cells(3001);
  std::vector<T> values(cells.size());
  std::map<std::uint32_t, Oracle<T>> expected;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] =
        i % 3 == 0 ? keys - 1 : static_cast<std::uint32_t>(random() % 500 * 2654435761U % keys);
    values[i] =
        std::ldexp(static_cast<T>(static_cast<std::int64_t>(random())) * T{0x1p-63},
                   static_cast<int>(random() % static_cast<unsigned>(binades)) - binades * 11 / 20);
    expected[cells[i]].sum += Oracle<T>::units(values[i]);
    ++expected[cells[i]].count;
  }
  std::vector<T> sums(keys);
  std::vector<std::uint64_t> counts(keys);
  for (const auto& [key, own] : expected) {
    sums[key] = own.nearest();
    counts[key] = own.count;
  }
  const Tallied<T> found = Tally<T>{options}(zip(cells, values), keys);
  CHECK(found.sums == sums);
  CHECK(found.counts == counts);
  CHECK(found.outside == 0);
}

/// Adds in loops and branches of which each sample takes its own. `tally` may be a plain struct.
constexpr auto walk = [](auto& rng, auto& cells, auto& ends) {
  const auto end = loop_while(
      40, 5, [](auto at) { return at > 0; },
      [&](auto /*step*/, auto at) {
        branch(at > 6, [&] {
          loop(2, 0, [&](auto k, auto none) {
            cells.add(at + cast<int>(k), floor(rng.uniform() * 1000));
            return none;
          });
        });
        return select(rng.uniform() < 0.45, at + 1, at - 1);
      });
  ends.add(end);
};

struct HostTally {
  void add(const Value<int>& key, const Value<float>& value = 1) {
    const auto at = static_cast<std::size_t>(detail::number_of(key));
    if (at < sums.size()) sums[at] += detail::number_of(value);
    outside += at < sums.size() ? 0U : 1U;
  }
  std::vector<float> sums;
  std::uint64_t outside = 0;
};

template <class G>
void check_walk(const Target& target, const Options& options, const G& generator) {
  HostTally cells{std::vector<float>(12)};
  HostTally ends{std::vector<float>(30)};
  for (std::uint64_t i = 0; i < 301; ++i) {
    replay<float>(generator, i, [&](auto& rng) {
      walk(rng, cells, ends);
      return 0;
    });
  }
  const auto found = Tally<float>{target, options}(samples(301, generator), {12, 30}, walk);
  CHECK(found[0].sums == cells.sums);
  CHECK(found[0].outside == cells.outside);
  CHECK(found[1].sums == ends.sums);
}

constexpr auto by_index = [](auto i, auto& tally) { tally.add(i % 3, i); };

}  // namespace

TEST_CASE("each key has the exact sum, for few keys and many, and data of any spread") {
  for (const Launch& launch : launches) {
    for (const std::uint32_t keys : {1U, 1000U, 70001U}) {
      for (const int binades : {4, 260}) check_random<float>({.launch = launch}, keys, binades);
      for (const int binades : {4, 1900}) check_random<double>({.launch = launch}, keys, binades);
    }
    Report report;
    check_random<double>({.launch = launch, .report = &report}, 5000, 300);
  }
}

TEST_CASE("a call is exact though the calls before it had values of another size") {
  std::vector<std::uint32_t> keys(3000);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<std::uint32_t>(i % 1000);
  for (const Launch& launch : launches) {
    // Near the last calls' values, among their rare ones, and beyond all their planes.
    for (const float other : {3.F, 0x3p-30F, 0x3p-100F, 0x3p100F}) {
      for (const float value : {1.5F, 1.5F, 1.5F, other, 1.5F}) {
        const auto found =
            Tally<float>{{.launch = launch}}(zip(keys, std::vector(3000, value)), 1000);
        CHECK(found.sums == std::vector(1000, 3 * value));
        CHECK(found.counts == std::vector<std::uint64_t>(1000, 3));
      }
    }
  }
}

TEST_CASE("adds to many keys are exact, also where a few that the sample missed get many") {
  constexpr std::uint32_t keys = 70'001;
  // Each is a multiple of 2^-10, so a double adds them exactly.
  std::vector<float> values(4'200'000);
  std::vector<std::uint32_t> cells(values.size());
  std::mt19937 random(1);
  for (const std::size_t crowd : {0U, 600U, 65'536U}) {
    CAPTURE(crowd);
    for (std::size_t i = 0; i < values.size(); ++i) {
      cells[i] = static_cast<std::uint32_t>(random() % keys);
      values[i] = static_cast<float>(static_cast<int>(random() % 2000) - 400) / 1024;
    }
    // By then, other keys have taken a group's cache.
    for (std::uint32_t i = 0; i < 3 * crowd; ++i) cells[1'060'000 + i] = 7 + i % 3;
    std::vector<double> sums(keys);
    std::vector<std::uint64_t> counts(keys);
    for (std::size_t i = 0; i < values.size(); ++i) {
      sums[cells[i]] += values[i];
      ++counts[cells[i]];
    }
    // Each call has its own number of keys, so that none learns from the one before.
    const Launch launch{.work_items = 1024, .shape = Shape::gpu};
    auto found = Tally<float>{{.launch = launch}}(zip(cells, values), keys + crowd % 7);
    found.sums.resize(keys);
    found.counts.resize(keys);
    CHECK(found.sums == std::vector<float>(sums.begin(), sums.end()));
    CHECK(found.counts == counts);
  }
}

TEST_CASE("specials and the sign of zero stay with their key, and stray keys are counted") {
  const float inf = std::numeric_limits<float>::infinity();
  const float most = std::numeric_limits<float>::max();
  const std::vector<std::int64_t> keys{0, 0, 1, 1, 3, 3, 4, 4, 5, 5, 5, 6, 6, 7, -1, 1LL << 40U};
  const std::vector<float> x{inf,  1,    inf,   -inf, -0.F, -0.F,      -0.F, 0,
                             most, most, -most, most, most, 0x1p-149F, inf,  1};
  const std::vector<float> sums{
      inf, std::numeric_limits<float>::quiet_NaN(), 0, -0.F, 0, most, inf, 0x1p-149F};
  for (const Launch& launch : launches) {
    for (const int size : {8, 9000}) {
      const auto found = Tally<float, 4>{Options{.launch = launch}}(zip(keys, x), size);
      for (std::size_t key = 0; key < 8; ++key)
        CHECK(test::bits(found.sums[key]) == test::bits(sums[key]));
      CHECK(found.counts[3] == 2);
      CHECK(found.outside == 2);
    }
  }
}

TEST_CASE("whole vectors of zeros are counted under a far key") {
  const std::vector<std::int64_t> keys(4096, 999'999);
  std::vector<float> x(keys.size());
  x.back() = 3;
  for (const Launch& launch : launches) {
    const auto found = Tally<float, 4>{Options{.launch = launch}}(zip(keys, x), 1'000'000);
    CHECK(found.sums.back() == 3);
    CHECK(found.counts.back() == keys.size());
  }
}

TEST_CASE("a hot key overflows nothing, and values that the survey missed are kept" *
          test::is_long) {
  constexpr float below_two = 0x1.fffffep0F;
  const auto body = [](float first, float rest, std::uint64_t every) {
    return [=](auto i, auto& tally) { tally.add(2, select((i & (every - 1)) == 77, first, rest)); };
  };
  for (const Launch& launch : launches) {
    const Tally<float> tally{Options{.launch = launch}};
    const int power = launch.shape == Shape::cpu || device().is_gpu() ? 30 : 24;
    const auto hot = tally(indices(1 << power), 3, body(below_two, below_two, 1));
    CHECK(hot.sums[2] == std::ldexp(below_two, power));
    CHECK(hot.counts[2] == 1 << power);
    CHECK(test::bits(tally(indices(1 << 17), 3, body(-0.F, -0.F, 1)).sums[2]) == test::bits(-0.F));
    // More lie far below the window, or far above it, than the first list holds.
    for (const int keys : {3, 5000}) {
      CHECK(tally(indices(1 << 24), keys, body(0x1p-120F, 0, 128)).sums[2] == 0x1p-103F);
      CHECK(tally(indices(1 << 20), keys, body(0x1p100F, 0x1p-30F, 128)).sums[2] == 0x1p113F);
    }
  }
}

TEST_CASE("integers are exact, and a sum that does not fit is refused, or wraps if unsigned") {
  const std::vector<std::uint8_t> keys{0, 0, 1, 1, 2, 2};
  constexpr std::uint64_t top = std::uint64_t{1} << 63U;
  for (const int size : {3, 5000}) {
    const auto small = Tally<std::int8_t>{}(zip(keys, std::array{-100, -28, 100, 27, -1, 3}), size);
    CHECK(std::vector<int>(small.sums.begin(), small.sums.begin() + 3) ==
          std::vector{-128, 127, 2});
    CHECK_THROWS_NAMING(
        InvalidArgument, "for 1 of the keys, the sum does not fit char",
        Tally<std::int8_t>{}(zip(keys, std::array{-100, -28, 100, 28, -1, 3}), size));
    const std::array<std::uint64_t, 6> wide{top, top - 1, top, top + 5, 0, 0};
    const auto large = Tally<std::uint64_t>{}(zip(keys, wide), size);
    CHECK(large.sums[0] == ~std::uint64_t{0});
    CHECK(large.sums[1] == 5);
    CHECK(large.wrapped == 1);
  }
}

TEST_CASE("only the samples that are in a loop or a branch add, to each of several tallies" *
          test::is_long) {
  check_walk(device(), {.launch = launches[0]}, Philox{1});
  check_walk(device(), {.launch = launches[1]}, Philox{1});
  check_walk(device(), {.launch = {.unroll = 1, .width = 4}}, Sobol{1});
  if (!test::may_share_floats()) return;
  check_walk(std::vector{device(), device()}, {.launch = {.width = 1}}, Mwc{1});
}

TEST_CASE("an estimate's error covers the truth, though a sample's adds are correlated") {
  const auto twice = [](auto& rng, auto& tally) {
    const auto key = cast<int>(rng.uniform() * 4);
    const auto x = rng.exponential();
    tally.add(key, x);
    tally.add(key, x);
  };
  int covered = 0;
  double errors = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    for (const Estimate<float>& key :
         Tally<float>{}.estimate(samples(5000, Philox{seed}), 4, twice)) {
      covered += std::fabs(key.mean - 0.5) < 1.96 * key.standard_error ? 1 : 0;
      errors += key.standard_error / 800;
    }
  }
  CHECK(covered >= 736);  // Of 800, so 92% to 98%.
  CHECK(covered <= 784);
  CHECK(errors == doctest::Approx(std::sqrt(1.75 / 5000)).epsilon(0.02).scale(0));
}

TEST_CASE("an estimate counts the adds that miss each of its tallies") {
  const auto [few, all] =
      Tally<float>{}.estimate(indices(1000), {3, 4}, [](auto i, auto& first, auto& second) {
        first.add(i % 4, 2.5);
        second.add(i % 4, 2.5);
      });
  CHECK(few.size() == 3);
  CHECK(few.outside == 250);
  CHECK(all.outside == 0);
}

TEST_CASE("estimates are right at any scale and in steps, and antithetic samples are averaged" *
          test::is_long) {
  for (const double scale : {1e-250, 1e250}) {
    // Each batch of 32 adds its number once.
    const auto ramp = [&](auto i, auto& tally) {
      tally.add(select(i % 32 == 0, 1, -1), i / 32 * scale);
    };
    for (const int keys : {2, scale > 1 ? 17000 : 3}) {
      const TalliedMeans<double> means = Tally<double>{}.estimate(indices(4096), keys, ramp);
      const Estimate<double> found = means[1];
      CHECK(means.outside == 4096 - 128);
      CHECK(found.mean / scale == doctest::Approx(127.0 / 2 / 32));
      CHECK(found.standard_error / scale == doctest::Approx(std::sqrt(129.0 / 12) / 32));
    }
  }
  const auto even =
      Tally<float>{}.estimate(antithetic(samples(99, Philox{1})), 1,
                              [](auto& rng, auto& tally) { tally.add(0, rng.uniform()); });
  CHECK(even[0].mean == doctest::Approx(0.5));
  CHECK(even[0].standard_error < 1e-7);
}

TEST_CASE("a tally that is cancelled resumes, on other devices too, and counts each piece once" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  const std::string path = (std::filesystem::temp_directory_path() /
                            ("clfold-tally-" + std::to_string(std::random_device{}())))
                               .string();
  constexpr std::uint64_t count = 3 << 22;
  const auto interrupted = [&](const auto& call) {
    const std::stop_source stop;
    const auto watch = [&](const Progress& now) {
      if (now.done != 0) stop.request_stop();
    };
    try {
      call(Tally<double>{std::vector{device(), device()},
                         {.progress = watch, .stop = stop.get_token(), .checkpoint = path}});
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): a quick device may finish first.
    }
    Report report;
    auto result = call(Tally<double>{Options{.report = &report, .checkpoint = path}});
    CHECK(report.resumed != 0);
    return result;
  };
  const auto found =
      interrupted([&](const auto& tally) { return tally(indices(count), 3, by_index); });
  CHECK(found.counts == std::vector<std::uint64_t>(3, count / 3));
  CHECK(found.sums[1] == 0x1p21 * (count - 1));
  const auto other = [](auto i, auto& tally) { tally.add(i % 3, i + 1); };
  CHECK_THROWS_NAMING(InvalidArgument, "another job",
                      Tally<double>{Options{.checkpoint = path}}(indices(count), 3, other));
  std::filesystem::remove(path);

  const auto estimate = [&](const auto& tally) {
    return tally.estimate(indices(count), 16400, [](auto i, auto& to) {
      by_index(i, to);
      to.add(-1);
    });
  };
  const TalliedMeans<double> whole = estimate(Tally<double>{});
  const TalliedMeans<double> resumed = interrupted(estimate);
  CHECK(resumed[2].mean == whole[2].mean);
  CHECK(resumed[2].standard_error == whole[2].standard_error);
  CHECK(resumed.outside == count);
  std::filesystem::remove(path);
  std::filesystem::remove(path + ".lock");
}

TEST_CASE("no elements give zeros, and bad sizes are refused") {
  CHECK(Tally<double>{}(indices(0), 2, by_index).sums == std::vector<double>(2));
  CHECK_THROWS_NAMING(InvalidArgument, "2^28", Tally<double>{}(indices(1), 1e9, by_index));
  CHECK_THROWS_NAMING(InvalidArgument, "count of keys", Tally<double>{}(indices(1), -1, by_index));
  CHECK_THROWS_NAMING(InvalidArgument, "zero", Tally<double>{}.estimate(indices(0), 2, by_index));
}
