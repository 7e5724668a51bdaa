// Seeded maps that may go wrong, against plain C++ that computes only what it needs, and throws.
#include "support/test.hpp"

#include <memory>
#include <optional>

#include "support/teams.hpp"

using namespace clfold;

namespace {

using Whole = std::int64_t;
using Traced = Value<Whole>;

const std::vector<Whole> numbers{3, -1, 0, 7, 2, 5, 1};
const std::vector<float> reals{1.5F, NAN, -2.5F, 4.F};
constexpr Whole elements = 70;

enum class Kind : std::uint8_t {
  index,
  number,
  step,
  state,
  look_up,
  cast,
  add,
  subtract,
  divide,
  remainder,
  least,
  stored,
  select,
  branch,
  loop,
  loop_while,
  both,
  either,
};

struct Term {
  Kind kind;
  Whole number;
  std::vector<Term> parts{};
};

// NOLINTBEGIN(misc-no-recursion): terms are trees.
Term random_term(std::mt19937& random, int depth) {
  const auto last = static_cast<unsigned>(depth == 0 ? Kind::state : Kind::either);
  const unsigned first = depth == 0 || random() % 8 == 0 ? 0 : static_cast<unsigned>(Kind::look_up);
  Term term{static_cast<Kind>(first + random() % (last + 1 - first)),
            static_cast<Whole>(random() % 5) + 1};
  const int parts = term.kind <= Kind::state ? 0 : term.kind <= Kind::cast ? 1 : 3;
  for (int i = 0; i < parts; ++i) term.parts.push_back(random_term(random, depth - 1));
  return term;
}

/// A state is computed only when it is asked for.
struct Plain {
  Whole index;
  Whole step = 0;
  std::function<Whole()> state = [] { return 1; };

  template <class T>
  static T at(const std::vector<T>& values, Whole position) {
    return values.at(static_cast<std::size_t>(position));
  }

  /// Either side of `&&` or `||` may settle it.
  [[nodiscard]] bool logic(const Term& term, bool settles) const {
    try {
      if ((of(term.parts[0]) > 1) == settles) return settles;
    } catch (const std::out_of_range&) {
      if ((of(term.parts[1]) > 1) == settles) return settles;
      throw;
    }
    return of(term.parts[1]) > 1;
  }

  [[nodiscard]] Whole repeated(const Term& term) const {
    const bool is_counted = term.kind == Kind::loop;
    const Whole steps = is_counted ? of(term.parts[0]) & 3 : 3;
    std::function<Whole()> now = [&] { return of(term.parts[1]); };
    for (Whole k = 0; k < steps && (is_counted || now() < term.number); ++k)
      now = [&term, inner = Plain{index, k, now}] { return inner.of(term.parts[2]); };
    return now();
  }

  [[nodiscard]] Whole of(const Term& term) const {
    const auto part = [&](std::size_t i) { return of(term.parts[i]); };
    const auto divisor = [&] {
      if (part(1) == 0) throw std::out_of_range("a divisor of 0");
      return part(1);
    };
    switch (term.kind) {
      case Kind::index:
        return index % 9 - 1;
      case Kind::number:
        return term.number;
      case Kind::step:
        return step;
      case Kind::state:
        return state();
      case Kind::look_up:
        return at(numbers, part(0));
      case Kind::cast:
        if (std::isnan(at(reals, part(0) & 3))) throw std::out_of_range("NaN");
        return static_cast<Whole>(at(reals, part(0) & 3));
      case Kind::add:
        return part(0) + part(1);
      case Kind::subtract:
        return part(0) - part(1);
      case Kind::divide:
        return part(0) / divisor();
      case Kind::remainder:
        return part(0) % divisor();
      case Kind::least:
        return std::min(part(0), part(1));
      case Kind::stored: {
        std::vector<Whole> cells(6, term.number);
        cells.at(static_cast<std::size_t>(part(0))) = part(1);
        return at(cells, part(2));
      }
      case Kind::select:
      case Kind::branch:
        return part(0) > 1 ? part(1) : part(2);
      case Kind::loop:
      case Kind::loop_while:
        return repeated(term);
      default:
        return logic(term, term.kind == Kind::either) ? 1 : 0;
    }
  }
};

struct InMap {
  Traced index;
  Traced step = 0;
  Traced state = 1;

  [[nodiscard]] Traced of(const Term& term) const {
    static const Table table(numbers);
    static const Table real_table(reals);
    const auto part = [&](std::size_t i) { return of(term.parts[i]); };
    const auto body = [&](auto k, auto now) { return InMap{index, k, now}.of(term.parts[2]); };
    switch (term.kind) {
      case Kind::index:
        return index % 9 - 1;
      case Kind::number:
        return term.number;
      case Kind::step:
        return step;
      case Kind::state:
        return state;
      case Kind::look_up:
        return table[part(0)];
      case Kind::cast:
        return cast<Whole>(real_table[part(0) & 3]);
      case Kind::add:
        return part(0) + part(1);
      case Kind::subtract:
        return part(0) - part(1);
      case Kind::divide:
        return part(0) / part(1);
      case Kind::remainder:
        return part(0) % part(1);
      case Kind::least:
        return min(part(0), part(1));
      case Kind::stored: {
        PrivateArray<Whole> cells(6, term.number);
        cells.set(part(0), part(1));
        return cells[part(2)];
      }
      case Kind::select:
        return select(part(0) > 1, part(1), part(2));
      case Kind::branch:
        return branch(part(0) > 1, [&] { return part(1); }, [&] { return part(2); });
      case Kind::loop:
        return loop(part(0) & 3, part(1), body);
      case Kind::loop_while:
        return loop_while(3, part(1), [&](auto now) { return now < term.number; }, body);
      case Kind::both:
        return cast<Whole>(part(0) > 1 && part(1) > 1);
      default:
        return cast<Whole>(part(0) > 1 || part(1) > 1);
    }
  }
};
// NOLINTEND(misc-no-recursion)

template <class Failure, class Compute>
std::optional<Whole> unless_thrown(const Compute& compute) {
  try {
    return compute();
  } catch (const Failure&) {
    return {};
  }
}

/// All terms are in one program, which takes one of them in one element, and leaves the rest
/// unused.
void check_terms(unsigned seed, std::size_t count, const Target& target, const Options& options) {
  std::mt19937 random(seed);
  std::vector<Term> terms;
  while (terms.size() < count) terms.push_back(random_term(random, 3));
  std::size_t faults = 0;
  for (std::size_t chosen = 0; chosen < count; ++chosen) {
    for (const Whole element : {Whole{0}, Whole{4}, Whole{37}, elements - 8, elements - 1}) {
      CAPTURE(seed);
      CAPTURE(chosen);
      CAPTURE(element);
      const auto map = [&](auto i) {
        Traced result = 0;
        for (std::size_t t = 0; t < count; ++t)
          result = select(i == (t == chosen ? element : elements), InMap{i}.of(terms[t]), result);
        return result;
      };
      const auto expected =
          unless_thrown<std::out_of_range>([&] { return Plain{element}.of(terms[chosen]); });
      faults += expected ? 0U : 1U;
      CHECK(unless_thrown<InvalidArgument>([&] {
              return static_cast<Whole>(
                  Sum<std::uint64_t>{target, options}(indices(elements), map));
            }) == expected);
      CHECK(unless_thrown<InvalidArgument>([&] {
              return replay([&](auto i) { return InMap{i}.of(terms[chosen]); },
                            static_cast<std::uint64_t>(element));
            }) == expected);
    }
  }
  CHECK(faults > 0);
  CHECK(faults < 5 * count);
}

}  // namespace

TEST_CASE("a random map throws just where plain C++ would, on the host and in replay") {
  for (unsigned seed = 0; seed < 12; ++seed) check_terms(seed, 6, {}, {.place = Place::host});
}

TEST_CASE("and on a device, in both shapes") {
  check_terms(100, 6, {}, {.launch = {.shape = Shape::cpu, .width = 8}});
  check_terms(101, 6, {}, {.launch = {.shape = Shape::gpu}});
}

TEST_CASE("and at every width, and on two devices" * test::is_long) {
  for (const int width : {1, 2, 4, 16, 32})
    check_terms(200U + static_cast<unsigned>(width), 6, {}, {.launch = {.width = width}});
  check_terms(300, 6, test::twins(2), {});
}
