// `opencl(...)` text draws what a lambda would, and calls the portable functions by their prefix.
#include "support/test.hpp"

using namespace clfold;

namespace {

constexpr std::size_t count = 70;

/// Text that draws until a draw stops it.
constexpr const char* walk = R"(
  TYPE1 x = clfold_exponential(), y = clfold_normal();
  while (clfold_uniform() < 0.75f) x = x * 0.5f + clfold_normal();
  return x + y + (clfold_bits() >> 28);)";

/// The same in the host's own control flow.
const auto walk_on_host = [](auto& rng) {
  auto x = rng.exponential();
  const auto y = rng.normal();
  while (detail::number_of(rng.uniform()) < 0.75F) x = x * 0.5 + rng.normal();
  return x + y + cast<float>(rng.bits() >> 28);
};

/// One word a block, a state of two types, and a number that is no part of the state.
struct Stepper {
  std::uint32_t step;
  [[nodiscard]] static auto start(Value<std::uint64_t> sample) {
    return std::tuple{sample, cast<std::uint32_t>(sample) * 2654435761U};
  }
  Value<std::uint32_t> next(auto& state, Value<std::uint64_t> /*block*/) const {
    auto& [sample, word] = state;
    word = word * 747796405U + step + cast<std::uint32_t>(sample);
    return word;
  }
};

struct Tabled {
  Table<std::uint32_t> words{std::vector{1U, 2U}};
  [[nodiscard]] static auto start(Value<std::uint64_t> sample) { return sample; }
  [[nodiscard]] auto next(Value<std::uint64_t> /*sample*/, Value<std::uint64_t> block) const {
    return words[block];
  }
};

template <class T, class Drawn = T>
std::vector<T> replayed(const auto& generator, const auto& map) {
  std::vector<T> results(count);
  for (std::size_t i = 0; i < count; ++i) results[i] = replay<T, Drawn>(generator, i, map);
  return results;
}

template <class T, int N>
std::vector<T> mapped(const auto& source, const auto& map) {
  return Transform<T, N>{}(source, map).to_vector();
}

}  // namespace

TEST_CASE("straight text draws in the order in which it is written, on whole vectors") {
  const auto text = opencl("clfold_normal() * a - clfold_uniform() / clfold_exponential()");
  const auto lambda = [](auto& rng) {
    const auto z = rng.normal();
    const auto u = rng.uniform();
    return z * 3 - u / rng.exponential();
  };
  const auto map = text.with("a", 3.0);
  CHECK(mapped<float, 16>(samples(count, Philox{1}), map) == replayed<float>(Philox{1}, lambda));
  CHECK(mapped<double, 4>(samples(count, Sobol{1}), map) == replayed<double>(Sobol{1}, lambda));
  const Transform<float, 16> whole{Options{.launch = {.shape = Shape::cpu}}};
  const std::string source = whole.program(samples(count, Philox{1}), map).source;
  CHECK(source.find("float16 user_text(") != std::string::npos);
}

TEST_CASE("bits keep all their places") {
  // The known answer of Random123 for a key and a counter of zeros.
  CHECK(mapped<double, 4>(samples(1, Philox{0}), opencl("clfold_bits()"))[0] == 0x6627e8d5);
}

TEST_CASE("text that loops takes the words of its sample in order, at every width" *
          test::is_long) {
  const auto expected = replayed<float>(Philox{2}, walk_on_host);
  CHECK(mapped<float, 1>(samples(count, Philox{2}), opencl(walk)) == expected);
  CHECK(mapped<float, 32>(samples(count, Philox{2}), opencl(walk)) == expected);
  CHECK(mapped<double, 4>(samples(count, Mwc{2}), opencl(walk)) ==
        replayed<double>(Mwc{2}, walk_on_host));
  CHECK(mapped<float, 4>(draw_as<double>(samples(count, Philox{2})), opencl(walk)) ==
        replayed<float, double>(Philox{2}, walk_on_host));
}

TEST_CASE("generators that differ only inside `next` do not share a program") {
  for (const std::uint32_t step : {2891336453U, 1234567891U}) {
    CHECK(mapped<float, 4>(samples(count, Stepper{step}), opencl(walk)) ==
          replayed<float>(Stepper{step}, walk_on_host));
  }
}

TEST_CASE("functions draw through each other, and antithetic samples mirror them") {
  const auto text = opencl(R"(
    float later(void);
    float square(float v) { return v * v; }
    float scaled(float by) { return later() * by; }
    float later(void) { return clfold_normal(); }
    float path(int steps) {
      float sum = 0;
      for (int k = 0; k < steps; ++k) sum += scaled(square(2));
      return sum + clfold_uniform();
    })")
                        .with("steps", 5);
  // The normals cancel, and u and its mirror image add up to the last multiple of 2^-24 below 1.
  for (const float mean : mapped<float, 4>(antithetic(samples(count, Philox{3})), text)) {
    CHECK(std::fabs(mean - 0.5F) < 4e-6F);
  }
  CHECK(mapped<float, 4>(samples(count, Philox{3}), text) ==
        replayed<float>(Philox{3}, [](auto& rng) {
          const auto sum =
              loop(5, 0.0F, [&](auto, auto so_far) { return so_far + rng.normal() * 4; });
          return sum + rng.uniform();
        }));
}

TEST_CASE("draws that cannot be right are refused") {
  const auto run = [](const char* text) {
    return mapped<float, 4>(samples(count, Philox{1}), opencl(text));
  };
  for (const char* text :
       {"for (;;) return clfold_uniform() - clfold_normal();",
        "for (;;) { float v[2] = {clfold_uniform(), clfold_normal()}; return v[0]; }",
        "float g() { return clfold_normal(); } float f() { return fmax(g(), -g()); }"}) {
    CHECK_THROWS_NAMING(InvalidArgument, "a statement of its own", run(text));
  }
  CHECK_THROWS_NAMING(InvalidArgument, "macro",
                      run("#define U \\\n clfold_uniform()\nreturn U - U;"));
  CHECK_THROWS_NAMING(InvalidArgument, "macro",
                      run("#define SQUARE(v) v * v\nreturn SQUARE(clfold_normal());"));
  CHECK_THROWS_NAMING(InvalidArgument, "no arguments", run("clfold_normal(0, 1)"));
  CHECK_THROWS_NAMING(InvalidArgument, "Sobol",
                      mapped<double, 4>(samples(count, Sobol{1}), opencl(walk)));
  CHECK_THROWS_NAMING(InvalidArgument, "cannot run this generator",
                      mapped<float, 4>(samples(count, Tabled{}), opencl(walk)));
  CHECK_THROWS_NAMING(InvalidArgument, "must be samples",
                      mapped<float, 4>(std::vector{1.0F}, opencl("x * clfold_normal()")));
}

TEST_CASE("a text's own function of a library name stays its own") {
  const auto text = opencl(R"(
    float clfold_uniform() { return 2; }
    float clfold_tan(float v) { return 0 * v; }
    float f(float u) { return clfold_tan(u) + clfold_uniform() * u; })");
  CHECK(mapped<float, 4>(samples(count, Philox{1}), text) ==
        replayed<float>(Philox{1}, [](auto& rng) { return 2 * rng.uniform(); }));
}

TEST_CASE("prefixed names are the portable functions, and new plain names stay the driver's") {
  const std::vector x{-2.5F, 0.25F, 3.0F, 1e9F};
  std::vector<float> expected(x.size());
  std::ranges::transform(x, expected.begin(), [](float v) {
    return portable::clamp(portable::tan(v), -0.5F, 0.5F) +
           portable::hypot(v, 2) * portable::sin(v);
  });
  const std::string text = "clfold_clamp(clfold_tan(x), -0.5f, 0.5f) + clfold_hypot(x, 2) * sin(x)";
  CHECK(mapped<float, 4>(x, opencl(text).with_math()) == expected);
  CHECK(mapped<float, 4>(x, opencl("return " + text + ";").with_math()) == expected);
  CHECK_THROWS_NAMING(InvalidArgument, "clfold_clamp; call with_math()",
                      mapped<float, 4>(x, opencl(text)));
  const std::string source = Transform<float, 4>{}.program(x, opencl("tan(x)").with_math()).source;
  CHECK(source.find("clfold_tan") == std::string::npos);

  const Kernel<float> kernel(
      KernelSource("kernel void k(global float* y) { y[0] = clfold_lgamma(y[0]); }").with_math());
  const Buffer<float> y(x);
  kernel(1, y);
  CHECK(y.to_vector()[0] == portable::lgamma(x[0]));
}
