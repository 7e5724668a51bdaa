// A reverse gradient does not depend on the order in which a compiler evaluates arguments.
#include "support/test.hpp"

using namespace clfold;

namespace {

using V = Value<float>;

/// Two orders that a compiler may choose, and the one that this compiler does.
enum class Order : std::uint8_t { left_first, right_first, native };

/// A seeded expression, with shared values, loops, branches and a private array.
template <class Parameters>
struct Expression {
  Order order;
  const Parameters& p;
  const PrivateArray<float>& cells;

  // NOLINTNEXTLINE(misc-no-recursion)
  V of(std::uint64_t seed, int depth, const V& shared) const {
    std::mt19937_64 random(seed);
    const std::uint64_t kind = random() % (depth == 0 ? 3 : 7);
    if (depth == 0) return kind == 0 ? shared : kind == 1 ? p[random() % 2] : cells[random() % 2];
    const std::array seeds{random(), random()};
    const auto both = [&](const V& common, const auto& join) -> V {
      const auto side = [&](std::size_t i) { return of(seeds.at(i), depth - 1, common); };
      if (order == Order::native) return join(side(0), side(1));
      const V first = side(order == Order::left_first ? 0 : 1);
      const V second = side(order == Order::left_first ? 1 : 0);
      return order == Order::left_first ? join(first, second) : join(second, first);
    };
    const auto mixed = [](const V& a, const V& b) { return a * 0.37F + b; };
    if (kind < 2) return both(shared, mixed);
    if (kind < 4) return both(shared, std::multiplies{});
    if (kind == 4) return both(shared * shared * 0.9F, std::minus{});
    if (kind == 5)
      return loop(2, shared, [&](auto /*step*/, const V& x) { return both(x, mixed); });
    return branch(shared > 0.3F, [&] { return both(shared, mixed); }, [&] { return shared; });
  }
};

}  // namespace

TEST_CASE("seeded maps have one reverse gradient, whichever argument is traced first") {
  const std::vector xs{0.13F, 0.5F, 0.77F};
  const std::string_view asked = detail::environment("CLFOLD_TEST_ROUNDS");
  const std::uint64_t rounds = asked.empty() ? 2 : std::stoull(std::string(asked));
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    CAPTURE(seed);
    const auto gradient = [&](Order order) {
      const auto map = [&](auto x, auto p) {
        PrivateArray<float> cells(2, x * p[2]);
        cells.set(1, p[3]);
        const V result = Expression<decltype(p)>{order, p, cells}.of(seed, 5, x * p[4]);
        cells.set(1, result);
        return cells[0] + cells[1];
      };
      return Sum<float, 1>{}.gradient(xs, std::vector(17, 0.7F), map).gradient;
    };
    const std::vector<float> expected = gradient(Order::left_first);
    CHECK(std::isnormal(expected[0]));
    CHECK(gradient(Order::right_first) == expected);
    CHECK(gradient(Order::native) == expected);
  }
}

TEST_CASE("a sum of terms in one expression has the reverse gradient of its terms in turn") {
  const auto whole = [](auto x, auto p) { return sin(p[0] * x) + exp(p[0]) * x + p[0] * p[0]; };
  const auto in_turn = [](auto x, auto p) {
    const auto wave = sin(p[0] * x);
    const auto growth = exp(p[0]) * x;
    return wave + growth + p[0] * p[0];
  };
  const auto slope = [](const auto& map) {
    return Sum<double, 1>{}.gradient(std::vector{0.5}, std::vector(17, 0.3), map).gradient[0];
  };
  CHECK(slope(whole) == slope(in_turn));
  CHECK(slope(whole) == doctest::Approx(0.5 * std::cos(0.15) + 0.5 * std::exp(0.3) + 0.6));
}
