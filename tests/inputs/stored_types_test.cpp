// Complex numbers, Half and BFloat16.
#include "support/test.hpp"

#include <complex>

#include "support/teams.hpp"

using namespace clfold;

namespace {

using Z = std::complex<float>;
using Wide = std::complex<double>;

template <class H>
H with_bits(unsigned bits) {
  return std::bit_cast<H>(static_cast<std::uint16_t>(bits));
}

/// The value of a pattern without its sign, by IEEE 754's formula. Infinity's is the next power.
double magnitude(unsigned bits, int fraction_bits) {
  const int exponent = static_cast<int>(bits >> fraction_bits);
  const double fraction = bits % (1U << fraction_bits) + (exponent == 0 ? 0 : 1U << fraction_bits);
  return std::ldexp(fraction, std::max(exponent, 1) - (fraction_bits == 10 ? 25 : 134));
}

/// Numbers at, and on either side of, every midpoint, and the patterns that they must round to.
template <class T>
auto rounding_cases(int fraction_bits, unsigned infinity) {
  std::pair<std::vector<T>, std::vector<unsigned>> cases;
  const auto add = [&](T x, unsigned bits) {
    cases.first.insert(cases.first.end(), {x, -x});
    cases.second.insert(cases.second.end(), {bits, bits | 0x8000U});
  };
  for (unsigned bits = 0; bits < infinity; ++bits) {
    const double low = magnitude(bits, fraction_bits);
    const auto middle = static_cast<T>((low + magnitude(bits + 1, fraction_bits)) / 2);
    add(static_cast<T>(low), bits);
    add(std::nextafter(middle, T{0}), bits);
    add(middle, bits + bits % 2);
    add(std::nextafter(middle, 2 * middle), bits + 1);
  }
  add(std::numeric_limits<T>::denorm_min(), 0);
  add(std::numeric_limits<T>::max(), infinity);
  add(std::numeric_limits<T>::infinity(), infinity);
  cases.first.push_back(-std::numeric_limits<T>::quiet_NaN());
  cases.second.push_back(infinity | 1U << (fraction_bits - 1));
  return cases;
}

template <class H, class T>
void check_rounding(const std::pair<std::vector<T>, std::vector<unsigned>>& cases, Launch launch) {
  const std::vector<H> stored = Transform<H>{Options{.launch = launch}}(cases.first).to_vector();
  std::size_t wrong_on_host = 0;
  std::size_t wrong_on_device = 0;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    wrong_on_host += test::bits(H{cases.first[i]}) != cases.second[i] ? 1U : 0U;
    wrong_on_device += test::bits(stored[i]) != cases.second[i] ? 1U : 0U;
  }
  CHECK(wrong_on_host == 0);
  CHECK(wrong_on_device == 0);
}

template <class H>
void check_type(int fraction_bits, unsigned infinity, Launch one, Launch other) {
  std::vector<H> all(65'536);
  for (unsigned bits = 0; bits < 65'536; ++bits) all[bits] = with_bits<H>(bits);
  const std::vector<float> read = Transform<float>{Options{.launch = one}}(all).to_vector();
  std::size_t wrong = 0;
  for (unsigned bits = 0; bits < 65'536; ++bits) {
    const unsigned size = bits % 0x8000;
    const float value =
        size == infinity
            ? HUGE_VALF
            : static_cast<float>(magnitude(std::min(size, infinity - 1), fraction_bits));
    for (const float got : {read[bits], static_cast<float>(all[bits])}) {
      const bool right = size > infinity
                             ? std::isnan(got)
                             : test::bits(got) == test::bits(bits == size ? value : -value);
      wrong += right ? 0U : 1U;
    }
  }
  CHECK(wrong == 0);
  check_rounding<H>(rounding_cases<float>(fraction_bits, infinity), one);
  if (device().has_fp64())
    check_rounding<H>(rounding_cases<double>(fraction_bits, infinity), other);
}

/// Each part is within `ulps` of the exact one, or is the infinity that it rounds to.
bool is_near(Z got, Wide exact, double ulps) {
  const auto near = [&](float part, double wanted) {
    return part == static_cast<float>(wanted) ||
           std::abs(part - wanted) <= std::max(ulps * 0x1p-24 * std::abs(wanted), 0x1p-149);
  };
  return near(got.real(), exact.real()) && near(got.imag(), exact.imag());
}

/// `function` as a map computes it, on the host.
Z replayed(const auto& function, Z z) {
  const auto [re, im] =
      replay([&](auto x, auto y) { return function(ComplexValue{x, y}); }, z.real(), z.imag());
  return {re, im};
}

}  // namespace

TEST_CASE("every 16-bit pattern is read, and every midpoint rounded, on the host and the device" *
          test::is_long) {
  check_type<Half>(10, 0x7C00, {.shape = Shape::cpu}, {.shape = Shape::gpu});
  check_type<BFloat16>(7, 0x7F80, {.shape = Shape::gpu}, {.shape = Shape::cpu, .width = 8});
}

TEST_CASE("an integer is rounded once") {
  constexpr std::int64_t tie = (1LL << 40) + (1LL << 32);
  check_rounding<BFloat16, std::int64_t>({{0, 3, tie, tie + 1, -tie - 1, INT64_MIN, INT64_MAX},
                                          {0, 0x4040, 0x5380, 0x5381, 0xD381, 0xDF00, 0x5F00}},
                                         {});
}

TEST_CASE("sums and products of complex numbers have both parts") {
  std::vector<Z> values;
  values.reserve(1001);
  for (int i = 0; i < 1001; ++i)
    values.emplace_back(static_cast<float>(i), static_cast<float>(i % 5 - 7));
  const Z sum = std::accumulate(values.begin(), values.end(), Z{});
  CHECK(Sum<float>{}(values) == sum);
  CHECK(Sum<float>{Options{.launch = {.shape = Shape::gpu}}}(Buffer{values}) == sum);
  CHECK(Sum<float>{}(std::vector<Z>{}) == Z{});
  CHECK(Product<float, 2>{}(strided(values, 1, 500)) == values[1] * values[501]);
  CHECK(Product<float>{}(std::vector<Z>{}) == Z{1});
}

TEST_CASE("complex arithmetic agrees with <complex>") {
  const Z z{0.75F, -2};
  const Wide c{0.5, 3};
  const auto formula = [&](auto x) {
    x *= 2 - x;
    return (c * conj(x) + x.real()) / 4 - (x.imag() + c) + -x * norm(x);
  };
  const Wide x = Wide(z) * (2.0 - Wide(z));
  CHECK(is_near(replayed(formula, z), (c * conj(x) + x.real()) / 4.0 - (x.imag() + c) - x * norm(x),
                4));
  CHECK(is_near(replayed([](auto w) { return polar(abs(w), arg(w)); }, z), z, 16));
  CHECK(std::abs(replayed([](auto w) { return polar(abs(w), 0); }, {3e30F, 4e30F}) / 5e30F - 1.F) <
        1e-6);
  for (const Z w : {z, Z{89, 0.78F}, Z{200, 0}})
    CHECK(is_near(replayed([](auto v) { return exp(v); }, w), exp(Wide(w)), 12));
  CHECK(replayed([&](auto w) { return select(w == z, select(w != 1, c, w), 0); }, z) == Z(c));
  const auto cube = [](auto w) {
    return loop(3, Z{1}, [&](auto /*step*/, auto power) { return power * w; });
  };
  CHECK(replayed(cube, z) == z * z * z);
  CHECK_THROWS_NAMING(InvalidArgument, "does not fit",
                      replayed([](auto w) { return w / Wide{0, 1e-60}; }, z));
}

TEST_CASE("division is right over the whole range, on two devices and in place") {
  std::mt19937 random(3);
  const auto part = [&](int spread) {
    const int exponent = static_cast<int>(random() % 275) - 149;
    return random() % 16 == 0
               ? 0
               : std::ldexp(static_cast<float>(random() % 9999) / 5000 - 1, exponent / spread);
  };
  std::vector<Z> above{{1, 2}, {1, 2}, {HUGE_VALF, 1}};
  std::vector<Z> below{{0, 0}, {HUGE_VALF, 1}, {1, 1}};
  while (above.size() < 20'001) {
    const int spread = above.size() % 2 == 0 ? 1 : 5;
    const std::array parts{part(spread), part(spread), part(spread), part(spread)};
    above.emplace_back(parts[0], parts[1]);
    below.emplace_back(parts[2], parts[3]);
  }
  const auto divide = [](auto z, auto w) { return z / w; };
  const std::vector<Device> devices = test::twins(device().keeps_promise<float>() ? 2 : 1);
  const std::vector<Z> quotients = Transform<Z>{devices}(zip(above, below), divide).to_vector();
  CHECK(quotients[0] == Z{HUGE_VALF, HUGE_VALF});
  CHECK(quotients[1] == Z{});
  CHECK(quotients[2] == Z{HUGE_VALF, -HUGE_VALF});
  std::size_t wrong = 0;
  for (std::size_t i = 3; i < above.size(); ++i) {
    const Wide w = below[i];
    if (w != 0.0 && !is_near(quotients[i], Wide(above[i]) * conj(w) / norm(w), 5)) ++wrong;
  }
  CHECK(wrong == 0);

  const Buffer<Z> buffer{above};
  Transform<Z>{Options{.launch = {.shape = Shape::gpu}}}(zip(buffer, below), divide, buffer);
  CHECK(std::ranges::equal(buffer.to_vector(), quotients, {}, test::bits<Z>, test::bits<Z>));
}
