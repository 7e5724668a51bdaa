#include "support/test.hpp"

#include "support/scratch.hpp"

using namespace clfold;

namespace {
const std::vector values{-1.5F, 0.25F, 3.F};
}

TEST_CASE("an expression stays on vectors, with fractions and parameters in the input's type") {
  const auto map = opencl("a * x + 0.1 // a comment").with("a", 1.0).with("a", 2.0);
  CHECK(Transform<float, 32>{}(values, map).to_vector() ==
        std::vector{-3 + 0.1F, 0.5F + 0.1F, 6 + 0.1F});
  const Transform<float, 4> narrow;
  CHECK(narrow.program(values, map).source.find("float4 user_text(") != std::string::npos);
  CHECK(narrow.program(values, map).source == narrow.program(values, map.with("a", 7.0)).source);
}

TEST_CASE("comparisons mean the same at every width" * test::is_long) {
  const std::vector<std::uint8_t> bytes{200, 100, 3};
  test::for_each_width([&]<int N>() {
    CHECK(Sum<int, N>{}(zip(values, bytes), opencl("(x > 0) * (y + y) + (x < 0 ? 1000 : i)")) ==
          1209);
  });
}

TEST_CASE("a text's value is converted to the reducer's type as by cast" * test::is_long) {
  const std::vector ints{200, -3, 0, 7};
  for (const char* text : {"x * 1.5", "if (x == 0) return NAN; return x * 1.5f;"}) {
    const std::vector<std::uint8_t> expected{255, 0, 0, 10};
    CHECK(Transform<std::uint8_t, 1>{}(ints, opencl(text)).to_vector() == expected);
    CHECK(Transform<std::uint8_t, 16>{}(ints, opencl(text)).to_vector() == expected);
  }
  using Limits = std::numeric_limits<std::int64_t>;
  CHECK(
      Transform<std::int64_t>{}(ints, opencl("float f(int v) { return v * 1e30f; }")).to_vector() ==
      std::vector<std::int64_t>{Limits::max(), Limits::min(), 0, Limits::max()});
  const std::vector large{16777216.F};
  CHECK(Sum<double>{}(large, opencl("(double)x + 0.1 + a").with("a", 0.1)) == 16777216 + 0.1 + 0.1);
  CHECK(Sum<std::int64_t>{}(large, opencl("x > 0 ? i + 16777217 : 0")) == 16777217);
}

TEST_CASE("scalar functions with branches and loops are applied lane by lane") {
  const auto body = opencl(
      "int steps = 0;\n"
      "for (ulong n = x + first; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;\n"
      "return steps;");
  CHECK(Transform<int, 8>{}(indices(3), body.with("first", 25)).to_vector() ==
        std::vector{23, 10, 111});
  const auto functions = opencl(
      "float merge(float v) { return 2 * v; }  // The library uses these names too.\n"
      "float element(float v, float by) { if (v < 0) return 0; return merge(v) + by; }");
  CHECK(Sum<float, 4>{}(values, functions.with("by", 10.0)) == 26.5);
}

TEST_CASE("math functions in text are the portable ones") {
  const auto lambda = [](auto x) { return exp(-x * x) + pow(abs(x), 2.5); };
  const std::vector<float> expected =
      Transform<float, 1>{}(midpoints(-3, 3, 500), lambda).to_vector();
  const char* text = "exp(-x * x) + pow(fabs(x), 2.5)";
  CHECK(Transform<float, 4>{}(midpoints(-3, 3, 500), opencl(text)).to_vector() == expected);
}

TEST_CASE("portable math in scalar text is written once, and has the lambda's bits") {
  const auto grid = midpoints(-3, 3, 500);
  const auto map = opencl("x > 0 ? exp(x) : i");
  std::vector<float> expected =
      Transform<float, 1>{}(grid, [](auto x) { return exp(x); }).to_vector();
  std::iota(expected.begin(), expected.begin() + 250, 0.F);
  const Transform<float, 32> wide{{.launch = {.shape = Shape::cpu}}};
  CHECK(wide(grid, map).to_vector() == expected);
  const std::string source = wide.program(grid, map).source;
  CHECK(source.find("user_text(", source.find("user_text(") + 1) == source.rfind("user_text("));
}

TEST_CASE("a parameter may be named like a type or a macro, and a variable N") {
  const auto map = opencl("const int N = 3; return x * half + local * M_PI + N;");
  CHECK(Sum<float, 4>{}(values, map.with("half", 0.5).with("local", 10).with("M_PI", 2)) == 69.875);
  CHECK_THROWS_NAMING(InvalidArgument, "\"float\" is a word", opencl("x").with("float", 1));
  CHECK_THROWS_NAMING(InvalidArgument, "\"return\" is a word", opencl("x").with("return", 1));
}

TEST_CASE("a changed header is noticed by programs and by checkpoints") {
  const test::Scratch scratch;
  scratch.write("inner.h", "#define SCALE 0.1");
  const std::string outer = scratch.write("outer.h", "#include \"inner.h\"\r\n");
  const auto map = opencl("#include \"" + outer + "\"\nx * SCALE");
  const auto nine = midpoints(8.F, 10.F, 1);
  const Sum<float, 1> saving{{.checkpoint = scratch.path("job")}};
  // A header's text is the compiler's to read, so its fraction is no float.
  CHECK(saving(nine, map) == (device().has_fp64() ? static_cast<float>(9 * 0.1) : 9 * 0.1F));
  scratch.write("inner.h", "#define SCALE 2");
  CHECK(Sum<float, 1>{}(nine, map) == 18);
  CHECK_THROWS_NAMING(InvalidArgument, "another job", saving(nine, map));
  std::filesystem::remove(scratch.path("inner.h"));
  CHECK_THROWS_NAMING(BuildError, "cannot include \"inner.h\"", Sum<float, 1>{}(nine, map));
}

TEST_CASE("dot products and folds are composed from the smaller ones") {
  const auto map =
      opencl(R"(const int16 a = (int16)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    switch (x) {
      case 0: return dot2(a.s01, a.s01);
      case 1: return dot3(a.s012, a.s012);
      case 2: return dot32(a, a + 16, a, a + 16);
      case 3: return fold_sum32(a, a + 16);
      case 4: return fold_product8(a.lo);
      default: return fold_max16(a) - fold_min4(a.s4567);
    })");
  CHECK(Transform<int, 2>{}(indices(6), map).to_vector() ==
        std::vector{5, 14, 11440, 528, 40320, 11});
  const std::string source =
      Sum<float>{}.program(values, opencl("dot4((float4)x, (float4)x)")).source;
  CHECK(source.find("dot2(") != std::string::npos);
  CHECK(source.find("dot8") == std::string::npos);
}

TEST_CASE("samples give text their uniforms") {
  const double expected = replay<double>(Philox{3}, 0, [](auto& rng) {
    const auto x = rng.uniform();
    return x - rng.uniform();
  });
  CHECK(Sum<double, 1>{}(samples(1, Philox{3}), opencl("x - y")) == expected);
}

TEST_CASE("a typo is quoted with the compiler's message") {
  const auto map = opencl("float a = x;\nreturn a + bogus;");
  const std::string message = test::message_of<BuildError>([&] { Sum<float>{}(values, map); });
  CHECK_MESSAGE(message.find("2 | return a + bogus;") != std::string::npos, message);
  CHECK_MESSAGE(message.find("undeclared identifier 'bogus'") != std::string::npos, message);
}

TEST_CASE("names are checked, so they stay text") {
  CHECK_THROWS_NAMING(InvalidArgument, "a; b", opencl("x").with("a; b", 1));
  CHECK_THROWS_NAMING(InvalidArgument, "\"N\"", opencl("x").with("N", 1));
  CHECK_THROWS_NAMING(InvalidArgument, "both",
                      Sum<float>{}(zip(values, values), opencl("y").with("y", 1)));
  auto moved = opencl("x");
  const auto kept = std::move(moved);
  // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", Sum<float>{}(values, moved));
  CHECK_THROWS_NAMING(InvalidArgument, "empty", opencl(" /* nothing */ "));
  CHECK_THROWS_NAMING(InvalidArgument, "limit", opencl(std::string(2U << 20U, 'x')));
}
