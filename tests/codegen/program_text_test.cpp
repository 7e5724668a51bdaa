#include "support/test.hpp"

#include <clfold/core/fill.hpp>
#include <locale>

using namespace clfold;

namespace {

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

struct CommaDecimal : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

template <class T>
std::string options_for() {
  return Sum<T, 4>{}.program(indices(1)).options;
}

}  // namespace

TEST_CASE("a program names its type and width, and carries only what it uses") {
  const std::uint64_t built = device().programs_built();
  const auto map = [](auto x) { return 4 / (1 + x * x); };
  const ProgramText in_double = Reduce<double, 16>{}.program(midpoints(0.0, 1.0, 9), map);
  CHECK(has(in_double.options, "-D TYPE1=double -D N=16"));
  CHECK(has(in_double.source, "cl_khr_fp64"));
  CHECK(has(in_double.source, "FP_CONTRACT OFF"));
  const ProgramText in_float = MonteCarlo<float, 8>{}.program(samples(9, Philox{}), [](auto& rng) {
    const auto unused = sin(rng.uniform());
    static_cast<void>(unused);
    return exp(rng.normal() * 0.5);
  });
  CHECK(has(in_float.source, "exp_float"));
  for (const char* absent : {"double", "fp64", "dot2", "sin_float"})
    CHECK(!has(in_float.source, absent));
  CHECK(device().programs_built() == built);
}

TEST_CASE("a text's holes and their values must match") {
  using detail::fill;
  CHECK(fill("$type16 $name_of($type)", {{"type", "$int"}, {"name", 7}, {"more?", ""}}) ==
        "$int16 7_of($int)");
  CHECK_THROWS_NAMING(Error, "unfilled hole $types", fill("$types", {{"type", "int"}}));
  CHECK_THROWS_NAMING(Error, "no hole $name", fill("$type", {{"type", "int"}, {"name", "x"}}));
}

TEST_CASE("a hole on a line of its own stands for any number of indented lines") {
  using detail::fill;
  CHECK(fill("{\n  $body\n}", {{"body", "    if (a)\n      b;\n"}}) == "{\n  if (a)\n    b;\n}");
  CHECK(fill("{\n  $body\n}", {{"body", ""}}) == "{\n}");
  CHECK(fill("$a $b", {{"a", 1}}, {{"a", 2}, {"b", 3}, {"c", 4}}) == "1 3");
}

TEST_CASE("a kernel shows its parameters, and no function that it does not call") {
  const std::vector<float> values(9);
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Options options{.launch = {.shape = shape}};
    CHECK(has(Sum<float>{options}.program(values).source,
              "__kernel void fold(const ulong begin, const ulong end,\n"
              "    __global const float* restrict array0"));
    const std::string tally = Tally<int>{options}.program(zip(indices(9), indices(9)), 9).source;
    for (const char* absent : {"add_anywhere", "#if 0", "#if 1", " \n"}) CHECK(!has(tally, absent));
  }
}

TEST_CASE("every spelling of a type finds its OpenCL name") {
  CHECK(has(options_for<signed char>(), "=char "));
  CHECK(has(options_for<char>(), std::is_signed_v<char> ? "=char " : "=uchar "));
  CHECK(has(options_for<char8_t>(), "=uchar "));
  CHECK(has(options_for<short>(), "=short "));
  CHECK(has(options_for<char16_t>(), "=ushort "));
  CHECK(has(options_for<char32_t>(), "=uint "));
  CHECK(has(options_for<long long>(), "=long "));
  CHECK(has(options_for<unsigned long long>(), "=ulong "));
}

TEST_CASE("the locale changes neither the text nor the result") {
  const auto map = [](auto x) { return x * constant(0.25) + constant(4096); };
  const std::vector eight{8.F};
  const std::string before = Sum<float>{}.program(eight, map).source;
  const std::locale old =
      std::locale::global(std::locale(std::locale::classic(), new CommaDecimal));
  CHECK(Sum<float>{}.program(eight, map).source == before);
  CHECK(Sum<float>{}(eight, map) == 4098);
  std::locale::global(old);
}

TEST_CASE("constants come back with the same bits") {
  const std::tuple numbers{1 + 0x1p-23F,
                           1 + 0x1p-52,
                           std::numeric_limits<float>::infinity(),
                           -std::numeric_limits<double>::infinity(),
                           std::numeric_limits<std::int64_t>::min(),
                           std::numeric_limits<int>::min(),
                           ~std::uint64_t{0},
                           0x1p-149F,
                           -0.0,
                           0x1.8p-1060};
  const auto returned = Max<std::uint64_t>{}(indices(1), [&](auto i) {
    const auto traced = [&]<class T>(T number) {
      return cast<std::uint64_t>(bit_cast<detail::Bits<T>>(select(i == 0, constant(number), T{})));
    };
    return std::apply([&](auto... number) { return std::array{traced(number)...}; }, numbers);
  });
  CHECK(returned ==
        std::apply([](auto... number) { return std::array{test::bits(number)...}; }, numbers));
}
