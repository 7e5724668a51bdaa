// The portable functions give the host's bits on the device, at every width.
#include "support/test.hpp"

#include <array>
#include <cstdio>
#include <span>

#include "math/cases.hpp"

namespace {

namespace math = test::math;
using namespace clfold;

/// The cases from `First` up to `End` in one program, since building is what takes the time.
template <std::size_t First, std::size_t End>
struct Functions {
  static constexpr auto cases = std::span(math::cases).subspan(First, End - First);

  auto operator()(auto x, auto y) const {
    std::array<decltype(x), End - First> results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = math::evaluate(cases[i].function, x, y);
    }
    return results;
  }
};

constexpr Functions<0, math::cases.size()> all_functions;

template <class T, class Map>
struct Expected {
  math::Arguments<T> arguments;
  std::vector<std::vector<T>> results;  // Each function's, on its own stretch of the arguments.

  Expected() {
    for (const math::Case& one : Map::cases) {
      const auto own = math::arguments_of<T>(one.function);
      arguments.x.insert(arguments.x.end(), own.x.begin(), own.x.end());
      arguments.y.insert(arguments.y.end(), own.y.begin(), own.y.end());
      results.push_back(math::on_host(one.function, own));
    }
  }

  template <int N>
  void check_width() const {
    CAPTURE(N);
    const auto buffers = Transform<T, N>{}(zip(arguments.x, arguments.y), Map{});
    std::size_t first = 0;
    for (const math::Case& one : Map::cases) {
      const std::size_t place = one.function - Map::cases[0].function;
      INFO(std::string(one.name));
      const std::vector<T>& host = results[place];
      const std::vector<T> found = buffers[place].slice(first, host.size()).to_vector();
      std::size_t i = 0;
      while (i + 1 < host.size() && test::bits(found[i]) == test::bits(host[i])) ++i;
      INFO("at ", arguments.x[first + i], ", ", arguments.y[first + i]);
      CHECK(test::bits(found[i]) == test::bits(host[i]));
      CHECK(math::checksum(found) == math::expected_checksum<T>(one));
      first += host.size();
    }
  }
};

/// The function of `x` in double, from the driver. `result` starts the inverse's Newton step.
Value<double> in_double(math::Function function, const Value<double>& x,
                        const Value<double>& result) {
  switch (function) {
    case math::exp:
      return fast::exp(x);
    case math::log:
      return fast::log(x);
    case math::sin:
      return fast::sin(x);
    case math::cos:
      return fast::cos(x);
    case math::sinpi:
      return fast::sinpi(x);
    case math::cospi:
      return fast::cospi(x);
    case math::erfc:
      return fast::erfc(x);
    case math::normal_cdf:
      return fast::normal_cdf(x);
#define TEST_CALL(r, data, name) \
  case math::name:               \
    return fast::name(x);
      BOOST_PP_SEQ_FOR_EACH(TEST_CALL, ~, TEST_STANDARD_UNARY)
#undef TEST_CALL
    default:
      const auto density = fast::exp(result * result / -2) / std::sqrt(2 * std::numbers::pi);
      return select(isfinite(result), result - (fast::normal_cdf(result) - x) / density, result);
  }
}

}  // namespace

TEST_CASE_TEMPLATE("device and host agree element by element" * test::is_long, T, float, double) {
  const Expected<T, Functions<0, math::tan>> expected;
  expected.template check_width<1>();
  expected.template check_width<4>();
  expected.template check_width<16>();
  expected.template check_width<32>();
}

TEST_CASE_TEMPLATE("so they do for the functions that <cmath> also has", T, float, double) {
  const Expected<T, Functions<math::tan, math::cases.size()>> expected;
  expected.template check_width<1>();
  expected.template check_width<8>();
}

TEST_CASE("float functions use no double, no kernel argument and no approximate built-in") {
  const std::vector<float> x{1};
  const std::string source = Transform<float, 4>{}.program(zip(x, x), all_functions).source;
  // The one argument, p0, is the NaN that a transform writes.
  for (const char* absent : {"double", " p1", "exp(", "log(", "sin(", "cos(", "pow(", "erfc(",
                             "tan(", "log1p(", "gamma(", "fmod(", "round("}) {
    CHECK_MESSAGE(source.find(absent) == std::string::npos, std::string(absent));
  }
}

TEST_CASE("a function is defined once, however it is called") {
  const auto map = [](auto x) { return exp(x) * exp(exp(-x)); };
  const std::string source = Transform<float, 1>{}.program(std::vector<float>{1}, map).source;
  const std::size_t definition = source.find("float exp_float(");
  REQUIRE(definition != std::string::npos);
  CHECK(source.rfind("float exp_float(") == definition);
}

TEST_CASE("rare paths work inside a loop, and on values that all lanes share") {
  const auto map = [](auto x) {
    return loop(
        3, x, [](auto step, auto sum) { return sum + sin(sum) + cos(cast<float>(step) * 1e20F); });
  };
  const std::vector<float> x{0.5F, 1e6F, -3, 2e5F, 7};
  const std::vector<float> found = Transform<float, 4>{}(x, map).to_vector();
  for (std::size_t i = 0; i < x.size(); ++i) CHECK(found[i] == replay(map, x[i]));
}

// Seconds on a GPU and minutes on a CPU, so it runs only with --no-skip.
TEST_CASE("every float keeps the error bound" * doctest::skip()) {
  for (const math::Case& one : math::cases) {
    if (math::is_binary(one.function)) continue;
    SUBCASE(one.name) {
      const auto worst = ArgMax<double>{}(indices(std::uint64_t{1} << 32U), [&](auto i) {
        const auto x = bit_cast<float>(cast<std::uint32_t>(i));
        const auto result = cast<double>(math::evaluate(one.function, x, x));
        const auto truth = in_double(one.function, cast<double>(x), result);
        const auto binade = bit_cast<double>(bit_cast<std::uint64_t>(truth) & 0x7ff0000000000000U);
        const auto ulp = min(max(binade, 0x1p-126), 0x1p127) * 0x1p-23;
        const auto error =
            abs(clamp(result, -0x1p128, 0x1p128) - clamp(truth, -0x1p128, 0x1p128)) / ulp;
        return select((result == truth) | (isnan(result) & isnan(truth)), 0, error);
      });
      std::printf("%-20s %.3f ulp at %a\n", one.name, worst.value,
                  double{std::bit_cast<float>(static_cast<std::uint32_t>(worst.index))});
      CHECK(worst.value < one.bound);
    }
  }
}
