#include "support/test.hpp"

#include "clfold/core/fma.hpp"

using namespace clfold;

namespace {

template <class T>
bool agrees_with_std(T a, T b, T c) {
  const auto canonical = [](T x) { return test::bits(detail::with_quiet_nan(x)); };
  return canonical(detail::integer_fma(a, b, c)) == canonical(std::fma(a, b, c));
}

}  // namespace

TEST_CASE_TEMPLATE("the integer fma agrees with the C library's on extremes", T, float, double) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T x :
       {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{1.5}, 1 + Limits::epsilon(),
        Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {x, -x});
  }
  for (const T a : values) {
    for (const T b : values) {
      for (const T c : values) REQUIRE_MESSAGE(agrees_with_std(a, b, c), a, " ", b, " ", c);
    }
  }
}

TEST_CASE_TEMPLATE("it agrees on ties, cancellation and every exponent", T, float, double) {
  std::mt19937_64 random(1);
  // Short mantissas make ties.
  const auto draw = [&] {
    const auto kept = ~std::uint64_t{0} << random() % std::numeric_limits<T>::digits;
    return std::bit_cast<T>(static_cast<detail::Bits<T>>(random() & kept));
  };
  for (int round = 0; round < 30'000; ++round) {
    const T a = draw();
    const T b = draw();
    const T near = std::ldexp(a * b, static_cast<int>(random() % 240) - 120);
    for (const T c : {draw(), -(a * b), near, -near}) {
      REQUIRE_MESSAGE(agrees_with_std(a, b, c), a, " ", b, " ", c);
    }
  }
}

TEST_CASE("a tie of the product is decided by the least addend") {
  CHECK(detail::fused_multiply_add(1 + 0x1p-12F, 1 + 0x1p-12F, 0x1p-100F) ==
        1 + 0x1p-11F + 0x1p-23F);
  CHECK(detail::fused_multiply_add(1 + 0x1p-26, 1 + 0x1p-27, 0x1p-900) == 1 + 0x3p-27 + 0x1p-52);
}
