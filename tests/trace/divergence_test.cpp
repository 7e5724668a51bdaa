// Loops and branches in which each element goes its own way.
#include "support/test.hpp"

#include <sstream>

using namespace clfold;

namespace {

template <class V>
struct Walker {
  V place;
  V steps;
};

struct Orbit {
  Value<std::uint32_t> n;
  std::array<Value<float>, 2> extremes;
  Mask was_odd;
};

/// Checks a map on the numbers from 0 against plain C++, at several widths and in `replay`.
template <class T, class Map, class Plain>
void check_map(const Map& map, const Plain& plain) {
  std::vector<std::uint32_t> numbers(2500);
  std::iota(numbers.begin(), numbers.end(), 0U);
  std::vector<T> expected;
  std::ranges::transform(numbers, std::back_inserter(expected), plain);
  for (const Launch launch : {Launch{.shape = Shape::gpu, .width = 1},
                              Launch{.work_items = 2, .shape = Shape::cpu, .width = 4},
                              Launch{.work_items = 1, .shape = Shape::cpu, .width = 32}}) {
    CAPTURE(launch.width);
    CHECK(Transform<T>{Options{.launch = launch}}(numbers, map).to_vector() == expected);
  }
  for (std::uint32_t n = 0; n < 2500; n += 97) CHECK(replay(map, n) == expected[n]);
}

}  // namespace

TEST_CASE("each element leaves a loop by itself, with a struct as its state") {
  check_map<float>(
      [](auto start) {
        const Orbit end = loop_while(
            100, Orbit{start + 1, {0.F, 1e9F}, false}, [](const Orbit& at) { return at.n != 1; },
            [](auto step, const Orbit& at) {
              const Mask is_odd = (at.n & 1) == 1;
              const auto n = branch(is_odd, [&] { return 3 * at.n + 1; }, [&] { return at.n / 2; });
              const Orbit high{n, {cast<float>(n), cast<float>(step)}, is_odd};
              return select(n > at.extremes[0], high, Orbit{n, at.extremes, is_odd});
            });
        return end.extremes[0] + end.extremes[1] / 128 + cast<float>(end.was_odd) + start;
      },
      [](std::uint32_t start) {
        std::array extremes{0.F, 1e9F};
        bool was_odd = false;
        for (std::uint32_t n = start + 1, step = 0; n != 1 && step < 100; ++step) {
          was_odd = n % 2 == 1;
          n = was_odd ? 3 * n + 1 : n / 2;
          if (static_cast<float>(n) > extremes[0])
            extremes = {static_cast<float>(n), static_cast<float>(step)};
        }
        return extremes[0] + extremes[1] / 128 + (was_odd ? 1.F : 0.F) + static_cast<float>(start);
      });
}

TEST_CASE(
    "counts differ between elements, in nested loops that would divide by 0 if they went on") {
  check_map<int>(
      [](auto n) {
        const auto [place, steps] =
            loop(cast<int>(n % 13) - 2, Walker<int>{0, 0}, [&](auto outer, const auto& at) {
              const auto inner = loop(2, at.place, [&](auto /*turn*/, auto x) {
                return loop(n % 5 + outer, x, [](auto k, auto y) { return y + k + 1; });
              });
              return Walker<decltype(at.place)>{
                  inner + 1000 / (cast<int>(n % 13) - 2 - cast<int>(outer)), at.steps + 1};
            });
        return loop(n % 3, 100 * place + steps, [](auto /*step*/, auto x) { return -x; });
      },
      [](std::uint32_t n) {
        const int count = static_cast<int>(n % 13) - 2;
        int place = 0;
        for (int outer = 0; outer < count; ++outer) {
          const int inner = static_cast<int>(n % 5) + outer;
          place += inner * (inner + 1) + 1000 / (count - outer);
        }
        return (100 * place + std::max(count, 0)) * (n % 3 == 1 ? -1 : 1);
      });
}

TEST_CASE("arrays are read and written at a traced index") {
  check_map<int>(
      [](auto n) {
        PrivateArray<int> digits(8);
        const auto counts = loop_while(
            99, std::pair{n, std::array{0, 0, 0}},
            [](auto state) { return std::get<0>(state) != 0; },
            [&](auto step, auto state) {
              const auto& rest = std::get<0>(state);
              const auto& seen = std::get<1>(state);
              branch(rest % 3 != 0, [&] { digits.set(step, cast<int>(rest % 3)); });
              return std::pair{rest / 3,
                               with_element(seen, rest % 3, element_at(seen, rest % 3) + 1)};
            });
        return 100 * digits[min(n % 11, 7)] + 10 * std::get<1>(counts)[2] +
               element_at(std::get<1>(counts), max(cast<int>(n % 2) - 1, 0));
      },
      [](std::uint32_t n) {
        std::array<int, 8> digits{};
        std::array<int, 3> seen{};
        for (std::uint32_t rest = n, step = 0; rest != 0; rest /= 3, ++step) {
          digits.at(step) = static_cast<int>(rest % 3);
          ++seen.at(rest % 3);
        }
        return 100 * digits.at(std::min(n % 11, 7U)) + 10 * seen[2] + seen[0];
      });
}

TEST_CASE("every reducer gets the same elements from a loop whose lanes are refilled" *
          test::is_long) {
  const auto halvings = [](auto i) {
    return loop_while(
        1000, std::array<Value<float>, 2>{cast<float>(i * i % 4099), 0.F},
        [](auto state) { return state[0] > 1; },
        [](auto /*step*/, auto state) {
          return std::array{state[0] * 0.9, state[1] + state[0]};
        })[1];
  };
  std::vector<float> values(9001);
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (auto x = static_cast<float>(i * i % 4099); x > 1; x *= 0.9F) values[i] += x;
  }
  const auto source = indices(values.size());
  for (const Launch launch : {Launch{.work_items = 3, .shape = Shape::cpu},
                              Launch{.work_items = 256, .shape = Shape::gpu}}) {
    const Options options{.launch = launch};
    CHECK(Sum<float>{options}(source, halvings) == Sum<float, 2>{}(values));
    CHECK(ExactSum<float>{options}(source, halvings) == ExactSum<float, 2>{}(values));
    const Bins bins{50, 0, 41'000};
    CHECK(Histogram<float>{options}(source, halvings, bins).bins ==
          Histogram<float, 2>{}(values, bins).bins);
  }
  CHECK(Sum<float>{}.rows(indices(9000), 1000, halvings)[8] ==
        Sum<float, 2>{}(std::span(values).subspan(8000, 1000)));
}

TEST_CASE("a loop ends at its limit, and a branch reads an index as it would outside") {
  const auto endless = [](auto x) {
    return loop_while(
        1000, x, [](auto /*state*/) { return true; }, [](auto /*step*/, auto y) { return y + 1; });
  };
  CHECK(Sum<float, 2>{}(std::vector{0.F, 1.F}, endless) == 2001);
  const auto offset = [](auto i) {
    return (branch(i > 1, [&] { return i - 5; }, [] { return 1; }) - 2) * 0.5;
  };
  CHECK(Sum<double, 2>{}(indices(3), offset) == -0.5 - 0.5 - 2.5);
  CHECK(replay(offset, std::uint64_t{0}) == -0.5);
  CHECK(replay(offset, std::uint64_t{2}) == -2.5);
}

TEST_CASE("what a device could not do as replay does is refused") {
  const std::vector values{1.F};
  CHECK_THROWS_NAMING(InvalidArgument, "what that code returns", Sum<float>{}(values, [](auto x) {
                        branch(x > 0, [&] { x = x + 1; });
                        return x;
                      }));
  CHECK_THROWS_NAMING(InvalidArgument, "what that code returns", Sum<float>{}(values, [](auto x) {
                        auto y = x;
                        branch(x > 0, [&] { y = 7; });
                        return y;
                      }));
  const auto newton = [](auto a) {
    auto miss = a;
    return loop_while(
        20, a, [&](auto x) { return abs(miss = x * x - a) > 1e-5; },
        [&](auto /*step*/, auto x) { return x - miss / (2 * x); });
  };
  CHECK_THROWS_NAMING(InvalidArgument, "condition of a loop", Sum<float>{}(values, newton));
  CHECK_THROWS_NAMING(InvalidArgument, "condition of a loop", replay(newton, 2.F));
  CHECK_THROWS_NAMING(InvalidArgument, "private arrays", Sum<float>{}(values, [](auto x) {
                        return x + PrivateArray<double>(17000)[0];
                      }));
}

TEST_CASE("an index goes below zero in replay as on a device, whichever way an element goes") {
  const auto map = [](auto i) {
    const auto walked = loop(5, i, [&](auto step, auto place) {
      return branch(step + i < 2, [&] { return place + 1; }, [&] { return place - 3; });
    });
    const auto folded = branch(i >= 4, [&] { return i - 4; }, [&] { return i; });
    const auto halved = loop_while(
        1e3, i + 1, [](auto n) { return n != 1; },
        [](auto /*step*/, auto n) {
          return branch((n & 1) == 1, [&] { return 3 * n + 1; }, [&] { return n >> 1; });
        });
    return std::array{walked * 1.0, ((folded << 1) - 10) * 1.0, (halved - 2) * 1.0};
  };
  const auto buffers = Transform<double, 2>{}(indices(6), map);
  for (int i = 0; i < 6; ++i) {
    const std::array<double, 3> expected{i - 15.0 + 4 * std::max(2 - i, 0), 2.0 * (i % 4) - 10, -1};
    CHECK(replay(map, static_cast<std::uint64_t>(i)) == expected);
    for (std::size_t k = 0; k < 3; ++k)
      CHECK(buffers.at(k).to_vector().at(static_cast<std::size_t>(i)) == expected.at(k));
  }
}

TEST_CASE("the largest private array fits in both shapes" * test::is_long) {
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    CHECK(Sum<int, 4>{Options{.launch = {.shape = shape}}}(indices(5000), [](auto i) {
            PrivateArray<int> cells(8192, 1);
            cells.set(i, 5);
            return cells[i] + cells[i + 1];
          }) == 30'000);
  }
}

TEST_CASE("a loop without a state writes a private array from a table of members") {
  struct Loan {
    double size;
    int sector;
  };
  const std::vector<Loan> loans{{1.5, 1}, {2, 0}, {4, 1}, {8, 1}};
  const Table sizes{loans, &Loan::size};
  const Table sectors{loans, &Loan::sector};
  const auto in_sector_one = [&](auto count) {
    PrivateArray<double> sums(2);
    loop(count, [&](auto k) { sums.set(sectors[k], sums[sectors[k]] + sizes[k]); });
    return sums[1];
  };
  CHECK(Transform<double>{}(indices(5), in_sector_one).to_vector() ==
        std::vector{0.0, 1.5, 1.5, 5.5, 13.5});
  CHECK(replay(in_sector_one, 3) == 5.5);
}

TEST_CASE("replay prints values") {
  std::ostringstream out;
  replay(
      [&](auto x) {
        return loop(2, x, [&](auto step, auto y) {
          out << step << ": " << y << " " << (y > 1) << " " << cast<std::int8_t>(y) << "; ";
          return y * 5;
        });
      },
      0.5F);
  CHECK(out.str() == "0: 0.5 0 0; 1: 2.5 1 2; ");
}
