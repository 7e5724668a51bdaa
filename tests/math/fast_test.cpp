// The driver's functions build, and agree roughly with their stand-ins on the host.
#include "support/test.hpp"

#include <boost/preprocessor/seq/for_each.hpp>

namespace {

using namespace clfold;

// clang-format off
#define UNARY                                                                                    \
  (exp)(exp2)(exp10)(expm1)(log)(log2)(log10)(log1p)(logb)(sin)(cos)(tan)(asin)(acos)(atan)      \
  (sinpi)(cospi)(tanpi)(asinpi)(acospi)(atanpi)(sinh)(cosh)(tanh)(asinh)(atanh)(cbrt)(sqrt)      \
  (rsqrt)(erf)(erfc)(tgamma)(lgamma)(round)(normal_cdf)(inverse_normal_cdf)(native_exp)          \
  (native_exp2)(native_exp10)(native_log)(native_log2)(native_log10)(native_sin)(native_cos)     \
  (native_tan)(native_sqrt)(native_rsqrt)
#define BINARY                                                                                   \
  (pow)(powr)(atan2)(atan2pi)(hypot)(fmod)(remainder)(fmin)(fmax)(fdim)(copysign)(nextafter)     \
  (maxmag)(minmag)(divide)(native_powr)
// clang-format on

/// Calls `visit` with the name and the result of each function.
template <class X, class Visit>
void for_each_function(const X& x, const X& y, const Visit& visit) {
#define VISIT(r, arguments, name) visit(BOOST_PP_STRINGIZE(name), fast::name arguments);
  BOOST_PP_SEQ_FOR_EACH(VISIT, (x), UNARY)
  BOOST_PP_SEQ_FOR_EACH(VISIT, (x, y), BINARY)
#undef VISIT
  visit("acosh", fast::acosh(x + 1));
  visit("mad", fast::mad(x, y, y));
}

}  // namespace

TEST_CASE_TEMPLATE("each fast function is the built-in of its name", T, float, double) {
  const T x = T(0.7);
  const T y = T(-0.3);
  std::vector<std::pair<std::string, T>> host;
  for_each_function(x, y, [&](const char* name, T result) { host.emplace_back(name, result); });

  const auto one_per_element = [](auto i, auto a, auto b) {
    Value<T> chosen;
    unsigned position = 0;
    for_each_function(a, b, [&](const char* /*name*/, const Value<T>& result) {
      chosen = select(i == constant(position++), result, chosen);
    });
    return chosen;
  };
  const std::vector<T> xs(host.size(), x);
  const std::vector<T> ys(host.size(), y);
  const auto found =
      Transform<T, 2>{}(zip(indices(host.size()), xs, ys), one_per_element).to_vector();
  for (std::size_t i = 0; i < host.size(); ++i) {
    INFO(host[i].first);
    CHECK(found[i] == doctest::Approx(host[i].second).epsilon(sizeof(T) == 4 ? 1e-3 : 1e-13));
  }
}

TEST_CASE("native forms serve float only") {
  const auto map = [](auto x) { return fast::divide(fast::native_exp(x), fast::sqrt(x)); };
  const std::string single = Transform<float>{}.program(std::vector<float>{1}, map).source;
  for (const char* name : {"native_divide(", "native_exp(", "native_sqrt("}) {
    CHECK(single.find(name) != std::string::npos);
  }
  const std::string twice = Transform<double>{}.program(std::vector<double>{1}, map).source;
  CHECK(twice.find("native_") == std::string::npos);
}
