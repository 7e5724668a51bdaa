// Draws inside loops and branches that only some samples take.
#include "support/test.hpp"

#include <set>

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using Word = Value<std::uint32_t>;

namespace {

struct Weyl {
  static Value<std::uint64_t> start(const Value<std::uint64_t>& sample) {
    return sample * 0xD1342543DE82EF95;
  }
  static auto next(auto&& state, auto /*block*/) {
    const auto step = [&] {
      state += 0x9E3779B97F4A7C15;
      return cast<std::uint32_t>((state ^ state >> 29) * 0xBF58476D1CE4E5B9 >> 32);
    };
    return std::array{step(), step(), step()};
  }
};

/// Every kind of region, in every other, with draws before, inside and after each.
template <class R, class Note>
Word wander(R& rng, const Note& note) {
  const auto mix = [&](const Word& hash) { return hash * 31 + note(rng.bits()); };
  const auto mix_more = [&](const Word& hash) {
    const Word first = mix(hash) * 31;
    return first + bit_cast<std::uint32_t>(rng.normal());
  };
  const auto some = [&](const Word& start) {
    const Word count = rng.below(4);
    return loop(count, start, [&](auto /*step*/, const Word& hash) { return mix_more(hash); });
  };
  Word hash = some(mix_more(constant(0U)));
  hash = loop(2, hash, [&](auto step, const Word& before) {
    const Word now = mix(before);
    return branch((now & 256) != 0, [&] { return mix(some(now)); },
                  [&] {
                    return loop(step + 1, mix(now),
                                [&](auto /*inner*/, const Word& h) { return mix(h); });
                  });
  });
  hash = loop_while(
      50, hash, [](const Word& h) { return (h >> 9) % 6 != 0; },
      [&](auto /*step*/, const Word& before) {
        const Word now = mix_more(before);
        return mix(branch((now & 512) != 0, [&] { return some(now); }, [&] { return now; }));
      });
  return mix_more(hash);
}

constexpr auto wandering = [](auto& rng) { return wander(rng, std::identity{}); };

template <class G>
void check_generator(const G& generator, int width) {
  const Options options{.launch = {.work_items = 1, .shape = Shape::cpu, .width = width}};
  const auto found =
      Transform<std::uint32_t>{options}(samples(300, generator), wandering).to_vector();
  for (std::uint64_t i = 0; i < found.size(); ++i) {
    std::vector<std::uint32_t> words;
    const auto note = [&](const Word& word) {
      words.push_back(detail::number_of(word));
      return word;
    };
    REQUIRE(found[i] == replay<float>(generator, i, [&](auto& rng) { return wander(rng, note); }));
    REQUIRE(std::set(words.begin(), words.end()).size() == words.size());
  }
}

/// The number of uniforms whose sum first passes 1, which is e on average.
constexpr auto until_one = [](auto& rng) {
  return loop_while(
      99, std::array{0.F, 0.F}, [](auto state) { return state[0] <= 1; },
      [&](auto /*step*/, auto state) {
        return std::array{state[0] + rng.uniform(), state[1] + 1};
      })[1];
};

}  // namespace

TEST_CASE("a sample's draws depend on its own way alone, and no word comes twice" * test::is_long) {
  check_generator(Philox{1}, 1);
  check_generator(Philox{1}, 32);
  check_generator(Threefry{2}, 2);
  check_generator(Mwc{3}, 8);
  check_generator(Sobol{4}, 4);
  check_generator(Weyl{}, 4);
}

TEST_CASE("a region takes nothing from the main stream, and has blocks of its own") {
  const auto map = [](auto& rng) {
    const Word first = rng.bits();
    const Word inside = branch(first % 2 == 0, [&] { return rng.bits(); }, [&] { return first; });
    return std::array{first, inside, rng.bits()};
  };
  for (std::uint64_t i = 0; i < 20; ++i) {
    const auto block = [&](std::uint64_t number) {
      return detail::numbers_of(Philox::next(Philox{5}.start(i), Value<std::uint64_t>(number)));
    };
    const auto main = block(0);
    CHECK(replay<float>(Philox{5}, i, map) ==
          std::array{main[0], main[0] % 2 == 0 ? block(0x9E3779B97F4A7C15)[0] : main[0], main[1]});
  }
}

TEST_CASE("a stopped sum has its known mean, with mirrored and quasi-random samples too") {
  const auto check = [](const auto& source) {
    const Estimate<float> found = MonteCarlo<float, 4>{}(source, until_one);
    CHECK(std::fabs(found.mean - std::numbers::e) < 4 * found.standard_error);
    CHECK(found.standard_error < 0.002);
  };
  check(antithetic(samples(1U << 18U, Philox{6})));
  check(samples(1U << 18U, Sobol{7}));
}

TEST_CASE("such a run has the same bits on two devices, and resumed") {
  if (!test::may_share_floats()) return;
  const auto source = samples(std::uint64_t{1} << 30U, Philox{8});
  const Tolerance tolerance{5e-4};
  const Estimate<float> whole = MonteCarlo<float, 1>{}(source, until_one, tolerance);
  const test::Scratch folder;
  const Checkpoint file(folder.path("run"));
  const auto part =
      MonteCarlo<float>{Options{.checkpoint = file}}(source, until_one, Tolerance{2e-3});
  Report report;
  const auto resumed = MonteCarlo<float>{test::twins(2), {.report = &report, .checkpoint = file}}(
      source, until_one, tolerance);
  CHECK(report.resumed == part.count);
  CHECK(resumed.count > part.count);
  CHECK(test::bits(resumed.mean) == test::bits(whole.mean));
  CHECK(test::bits(resumed.standard_error) == test::bits(whole.standard_error));
}
