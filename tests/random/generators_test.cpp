#include "support/test.hpp"

#include <Random123/philox.h>
#include <Random123/threefry.h>

using namespace clfold;

namespace {

constexpr std::uint64_t seed = 0x0123456789ABCDEF;

template <class Reference>
std::uint32_t reference_word(std::uint64_t sample, std::uint32_t k) {
  const auto low = [](std::uint64_t wide) { return static_cast<std::uint32_t>(wide); };
  typename Reference::key_type key{};
  key[0] = low(seed);
  key[1] = low(seed >> 32U);
  return Reference()({{k / 4, 0, low(sample), low(sample >> 32U)}}, key)[k % 4];
}

/// One word before a loop, two in each of its steps, and one after it.
const auto words_around_a_loop = [](auto& rng) {
  const auto first = rng.bits();
  const auto mixed = loop(7, 0U, [&](auto, auto hash) {
    const auto next = hash * 31 + rng.bits();
    return next * 31 + rng.bits();
  });
  return std::array{first, mixed, rng.bits()};
};

template <class Reference, int N, class G>
void check_against(G generator) {
  // The samples cross 2^32, and do not start on a row.
  constexpr std::uint64_t first = (std::uint64_t{1} << 32U) - 21;
  const auto buffers =
      Transform<std::uint32_t, N>{}(samples(first, first + 50, generator), words_around_a_loop);
  const std::array on_device{buffers[0].to_vector(), buffers[1].to_vector(),
                             buffers[2].to_vector()};
  for (std::uint64_t i = 0; i < 50; ++i) {
    std::array expected{reference_word<Reference>(first + i, 0), 0U,
                        reference_word<Reference>(first + i, 15)};
    for (std::uint32_t k = 1; k < 15; ++k)
      expected[1] = expected[1] * 31 + reference_word<Reference>(first + i, k);
    REQUIRE(std::array{on_device[0][i], on_device[1][i], on_device[2][i]} == expected);
    REQUIRE(replay<float>(generator, first + i, words_around_a_loop) == expected);
  }
}

/// A user's generator.
struct MwcFrom {
  std::uint32_t z;
  std::uint32_t w;
  [[nodiscard]] Mwc::State start(const Value<std::uint64_t>& /*sample*/) const { return {z, w}; }
  static auto next(Mwc::State& state, const Value<std::uint64_t>& block) {
    return Mwc::next(state, block);
  }
};

}  // namespace

TEST_CASE("Philox and Threefry give Random123's words, on host and device, inside a loop too") {
  check_against<r123::Philox4x32, 1>(Philox{seed});
  check_against<r123::Philox4x32, 16>(Philox{seed});
  check_against<r123::Threefry4x32, 4>(Threefry{seed});
}

TEST_CASE("samples counted from 0 carry into the high word") {
  constexpr std::uint64_t count = (std::uint64_t{1} << 32U) + 40;
  CHECK(Sum<std::uint64_t>{}(samples(count, Sequential{}), [](auto& rng) { return rng.index(); }) ==
        count / 2 * (count - 1));
}

TEST_CASE("Mwc gives Marsaglia's words, and carries its state through a loop") {
  const MwcFrom generator{521288629, 362436069};
  const auto three = [](auto& rng) {
    const auto first = rng.bits();
    const auto second = loop(1, 0U, [&](auto, auto) { return rng.bits(); });
    return std::array{first, second, rng.bits()};
  };
  const std::array<std::uint32_t, 3> expected{1817152298, 4262793399, 1135962473};
  CHECK(replay<float>(generator, 0, three) == expected);
  CHECK(Max<std::uint32_t, 4>{}(samples(40, generator), three) == expected);
}

TEST_CASE("Mwc streams start between the stuck states, and differ") {
  const auto state = [](auto i) { return Mwc{7}.start(cast<std::uint64_t>(i)); };
  const auto [z, w] =
      Reduce<std::uint32_t, 16, op::All<op::Min, op::Max>>{}(indices(1 << 22), state);
  CHECK(std::get<0>(z) > 0);
  CHECK(std::get<0>(w) > 0);
  CHECK(std::get<1>(z) < 36969U * 65536 - 1);
  CHECK(std::get<1>(w) < 18000U * 65536 - 1);
  CHECK(std::get<1>(w) - std::get<0>(w) > 17999U * 65536);
}

TEST_CASE("Sequential counts") {
  const auto words = replay<float>(Sequential{}, 9, words_around_a_loop);
  CHECK(words[0] == 0);
  CHECK(words[2] == 15);
}
