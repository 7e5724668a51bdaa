// Draws in loops take the generator's words in order, however they are mixed and nested.
#include "support/test.hpp"

#include <deque>
#include <optional>

#include "support/teams.hpp"

using namespace clfold;
using Word = Value<std::uint32_t>;
using Wide = Value<std::uint64_t>;

namespace {

struct Statement {
  enum Kind : std::uint8_t { bits, uniform, normal, below, counted_loop, triangular_loop } kind;
  std::uint64_t count = 0;
  std::vector<Statement> body{};
};
using Program = std::vector<Statement>;

/// Has a loop at each level. A triangular one takes as many steps as the loop around it has taken.
Program random_program(std::mt19937& random, int depth = 0) {
  Program program(2 + random() % 2);
  const std::size_t sure_loop = random() % program.size();
  for (std::size_t i = 0; i < program.size(); ++i) {
    if (depth < 2 && (i == sure_loop || random() % 5 == 0)) {
      const bool triangular = depth > 0 && random() % 3 == 0;
      const std::uint64_t count = random() % 6 + (depth == 0 ? 2 : 0);
      program[i] = {triangular ? Statement::triangular_loop : Statement::counted_loop, count,
                    random_program(random, depth + 1)};
    } else {
      program[i] = {static_cast<Statement::Kind>(random() % 4)};
    }
  }
  return program;
}

template <class R>
Word traced(const Program& program, R& rng, Word hash, const Wide& step) {
  for (const Statement& statement : program) {
    const auto body = [&](const Wide& k, const Word& h) {
      return traced(statement.body, rng, h, k);
    };
    if (statement.kind == Statement::bits) hash = hash * 31 + rng.bits();
    if (statement.kind == Statement::uniform)
      hash = hash * 31 + cast<std::uint32_t>(rng.uniform() * 65536);
    if (statement.kind == Statement::normal)
      hash = hash * 31 + clfold::bit_cast<std::uint32_t>(rng.normal());
    if (statement.kind == Statement::below) hash = hash * 31 + rng.below(constant(1024));
    if (statement.kind == Statement::counted_loop) hash = loop(statement.count, hash, body);
    if (statement.kind == Statement::triangular_loop) hash = loop(step, hash, body);
  }
  return hash;
}

/// The same program as plain C++ on one word after another.
template <class G>
class PlainStream {
 public:
  PlainStream(const G& generator, std::uint64_t sample)
      : generator_(generator), state_(detail::lift_all(generator.start(Wide(sample)))) {}

  std::uint32_t word() {
    if (words_.empty()) {
      const auto block = generator_.next(state_, Wide(blocks_++));
      detail::for_each_leaf([&](const Word& one) { words_.push_back(detail::number_of(one)); },
                            block);
    }
    const std::uint32_t first = words_.front();
    words_.pop_front();
    return first;
  }

  std::uint32_t run(const Program& program, std::uint32_t hash, std::uint64_t step) {
    for (const Statement& statement : program) {
      if (statement.kind <= Statement::below) hash = hash * 31 + draw(statement.kind);
      const std::uint64_t steps =
          statement.kind == Statement::triangular_loop ? step : statement.count;
      for (std::uint64_t k = 0; k < steps; ++k) hash = run(statement.body, hash, k);
    }
    return hash;
  }

 private:
  std::uint32_t draw(Statement::Kind kind) {
    if (kind == Statement::normal) return std::bit_cast<std::uint32_t>(normal());
    return word() >> (kind == Statement::bits ? 0U : kind == Statement::uniform ? 16U : 22U);
  }

  float normal() {
    if (detail::Quasi<G>) return detail::number_of(detail::normal_by_inversion<float>(word()));
    if (spare_) return std::exchange(spare_, {}).value_or(0);
    const Word size = word();
    const auto pair = detail::numbers_of(detail::normals_from<float>({size}, {word()}));
    spare_ = pair[1];
    return pair[0];
  }

  G generator_;
  detail::StreamOf<G> state_;
  std::uint64_t blocks_ = 0;
  std::deque<std::uint32_t> words_;
  std::optional<float> spare_;
};

struct Weyl {
  static Wide start(const Wide& sample) { return sample * 0xD1342543DE82EF95; }
  static Word step(Wide& state) { return cast<std::uint32_t>((state += 0x9E3779B97F4A7C15) >> 32); }
};

struct Forwarding : Weyl {
  static auto next(auto&& state, auto /*block*/) {
    return std::array{step(state), step(state), step(state)};
  }
};

struct WithLoop : Weyl {
  static auto next(Wide& state, const Wide& /*block*/) {
    state = loop(2, state, [](auto, auto x) { return x * 6364136223846793005 + 1; });
    return std::array{step(state), step(state)};
  }
};

struct ByBlock : Weyl {
  static Word next(Wide state, const Wide& block) {
    state += block * 0xBF58476D1CE4E5B9;
    return step(state);
  }
};

struct ByValue : Weyl {
  static Word next(Wide state, const Wide& /*block*/) { return step(state); }
};

template <class G>
void check_programs(const G& generator, unsigned seed) {
  std::mt19937 random(seed);
  for (int round = 0; round < 40; ++round) {
    CAPTURE(seed);
    CAPTURE(round);
    const Program program = random_program(random);
    const auto map = [&](auto& rng) { return traced(program, rng, 0, 0); };
    std::vector<std::uint32_t> expected;
    expected.reserve(37);
    for (std::uint64_t sample = 0; sample < (round < 2 ? 37U : 1U); ++sample) {
      expected.push_back(PlainStream(generator, sample).run(program, 0, 0));
    }
    CHECK(replay<float>(generator, 0, map) == expected[0]);
    if (round < 2)
      CHECK(Transform<std::uint32_t, 2>{}(samples(37, generator), map).to_vector() == expected);
  }
}

}  // namespace

TEST_CASE("random programs of draws and loops take the words of a plain loop" * test::is_long) {
  check_programs(Philox{1}, 1);
  check_programs(Threefry{2}, 2);
  check_programs(Mwc{3}, 3);
  check_programs(Sequential{}, 4);
  check_programs(Sobol{5}, 5);
  check_programs(Sobol::unscrambled(), 6);
  check_programs(Forwarding{}, 7);
  check_programs(WithLoop{}, 8);
  check_programs(ByBlock{}, 9);
}

TEST_CASE("two Sobol normals a step make a Brownian path, on two devices too") {
  const auto square = [](auto& rng) {
    const auto w = loop(16, 0.0F, [&](auto, auto sum) {
      const auto a = rng.normal();
      return sum + 0.6 * a + 0.8 * rng.normal();
    });
    return w * w;
  };
  const float mean = MonteCarlo<float, 4>{}(samples(1 << 16, Sobol{1}), square).mean;
  CHECK(mean == doctest::Approx(16).epsilon(0.01));
  if (test::may_share_floats())
    CHECK(MonteCarlo<float, 4>{test::twins(2)}(samples(1 << 16, Sobol{1}), square).mean == mean);
}

TEST_CASE("a Sobol draw gets new words past the last dimension, if a later loop takes it there") {
  const auto change = [](auto& rng) {
    const auto last = loop(100, std::array{0U, 0U}, [&](auto k, auto seen) {
      const auto word = rng.bits();
      loop(k, 0U, [&](auto, auto) { return rng.bits(); });
      return std::array{seen[1], word};
    });
    return last[0] != last[1];
  };
  CHECK(Sum<int, 2>{}(samples(64, Sobol{1}), change) == 64);
}

TEST_CASE("a generator that advances a copy of its state is refused once that shows") {
  const auto one = [](auto& rng) { return rng.bits(); };
  const auto two = [](auto& rng) { return std::array{rng.bits(), rng.bits()}; };
  const auto many = [](auto& rng) { return loop(2, 0U, [&](auto, auto) { return rng.bits(); }); };
  CHECK(replay<float>(ByValue{}, 0, one) == 0x9E3779B9);
  CHECK_THROWS_NAMING(InvalidArgument, "by reference", replay<float>(ByValue{}, 0, many));
  CHECK_THROWS_NAMING(InvalidArgument, "by reference", Sum<int>{}(samples(9, ByValue{}), two));
  CHECK_THROWS_NAMING(InvalidArgument, "by reference", Sum<int>{}(samples(9, ByValue{}), many));
}

TEST_CASE("draw_as gives every reducer the same paths") {
  const auto inside = [](auto& rng) {
    const auto x = rng.uniform();
    return x + rng.normal() + rng.exponential() < 1.25;
  };
  const auto source = samples(5, 305, Philox{1});
  const auto in_double = Transform<double, 2>{}(source, inside).to_vector();
  const auto as_integers = Transform<int, 2>{}(draw_as<double>(source), inside).to_vector();
  CHECK(std::ranges::equal(in_double, as_integers));

  const auto path = [](auto& rng) {
    return loop(3, follow_body(0.1), [&](auto, auto sum) { return sum + rng.normal(); });
  };
  const auto floats = Transform<float, 2>{}(draw_as<double>(source), path).to_vector();
  for (std::uint64_t i = 0; i < floats.size(); ++i) {
    CHECK(floats[i] == replay<float, double>(Philox{1}, source.index_at(i), path));
    CHECK(std::fabs(floats[i] - replay<double>(Philox{1}, i + 5, path)) < 1e-5);
  }
  CHECK_THROWS_NAMING(InvalidArgument, "position 300", source.index_at(300));
}

TEST_CASE("a uniform that is rounded to float stays below 1") {
  struct Ones {
    static Word start(const Wide& /*sample*/) { return 0; }
    static Word next(const Word& /*state*/, const Wide& /*block*/) { return 0xFFFFFFFFU; }
  };
  CHECK(replay<float, double>(Ones{}, 0, [](auto& rng) { return rng.uniform(); }) ==
        std::nextafter(1.F, 0.F));
}
