#include "support/test.hpp"

#include <clfold/kernel/own_n.hpp>

using namespace clfold;

TEST_CASE("group helpers are right for any group size and shape" * test::is_long) {
  const Kernel<int> kernel(R"(
    kernel void every(global int* out, global const int* in, local int* scratch, local ulong* wide) {
      const size_t size = get_local_size(0) * get_local_size(1);
      const size_t i = get_group_id(0) * size + get_local_id(1) * get_local_size(0) + get_local_id(0);
      out[6 * i] = group_sum(in[i], scratch);
      out[6 * i + 1] = group_min(in[i], scratch);
      out[6 * i + 2] = group_max(in[i], scratch);
      out[6 * i + 3] = group_scan(in[i], scratch);
      out[6 * i + 4] = group_exclusive_scan(in[i], scratch);
      out[6 * i + 5] = group_sum_ulong(1ul << 40, wide) >> 40;
    })");
  std::mt19937 random(1);
  for (const auto& [width, height] : {std::pair{1, 1}, {7, 1}, {4, 3}, {129, 1}, {256, 1}}) {
    const int size = width * height;
    CAPTURE(size);
    if (static_cast<std::size_t>(size) > kernel.info().max_group_size) continue;
    std::vector<int> in(2 * static_cast<std::size_t>(size));
    for (int& value : in) value = static_cast<int>(random() % 2001) - 1000;
    std::vector<int> expected;
    for (auto first = in.begin(); first != in.end(); first += size) {
      for (auto item = first; item != first + size; ++item) {
        const int before = std::accumulate(first, item, 0);
        expected.insert(
            expected.end(),
            {std::accumulate(first, first + size, 0), *std::min_element(first, first + size),
             *std::max_element(first, first + size), before + *item, before, size});
      }
    }
    const Buffer<int> out(device(), expected.size());
    kernel(NDRange(2 * width, height).group(width, height), out, Buffer{in}, Local<int>::per_item(),
           Local<std::uint64_t>::per_item());
    CHECK(out.to_vector() == expected);
  }
}

TEST_CASE("floating group extremes propagate NaN and order the zeros") {
  const Kernel<float> kernel(R"(
    kernel void extremes(global float* values) {
      local float scratch[3];
      const size_t i = get_global_id(0);
      const float low = group_min(values[i], scratch), high = group_max(values[i], scratch);
      values[i] = get_local_id(0) == 0 ? low : high;
    })");
  const Buffer values{std::array{0.0F, -0.0F, 0.0F, 4.0F, NAN, -2.0F}};
  kernel(NDRange(6).group(3), values);
  const std::vector<float> found = values.to_vector();
  CHECK(test::bits(found[0]) == test::bits(-0.0F));
  CHECK(test::bits(found[1]) == test::bits(0.0F));
  CHECK((std::isnan(found[3]) && std::isnan(found[4])));
}

TEST_CASE("one source serves every width") {
  std::vector<double> in(64);
  std::iota(in.begin(), in.end(), 0.0);
  test::for_each_width([&]<int N>() {
    const Kernel<double, N> kernel(R"(
      kernel void folds(global TYPE1* out, global const TYPE1* in) {
        const TYPEN v = vloadN(1, in);
        vstoreN(v, 0, out + 4);
        out[0] = dotN(v, v), out[1] = fold_sumN(v), out[2] = fold_minN(v), out[3] = fold_maxN(v);
      })");
    std::vector<double> expected{0, 0, N, 2 * N - 1};
    for (int i = N; i < 2 * N; ++i) expected[0] += i * i, expected[1] += i, expected.push_back(i);
    const Buffer<double> out(device(), expected.size());
    kernel(single_task, out, Buffer{in});
    CHECK(out.to_vector() == expected);
  });
}

TEST_CASE("at width 32, helpers evaluate their arguments once, and TYPEN suits a buffer") {
  const Kernel<float, 32> kernel(R"(
    TYPEN normalised(TYPEN v) { return (TYPEN){v.lo / fold_sumN(v), v.hi / fold_sumN(v)}; }
    kernel void once(global float* x, global TYPEN* same, global int* count) {
      vstoreN(normalised(vloadN(0, x)), 0, x);
      int i = 0;
      if (fold_sumN(vloadN(i++, x)) == 1 && dotN(same[0], same[i++ - 1]) == 1.0f / 32) *count = i;
    })");
  const Buffer x{std::vector<float>(32, 1)};
  const Buffer<int> count(device(), 1);
  kernel(single_task, x, x, count);
  CHECK(x.to_vector() == std::vector(32, 1.F / 32));
  CHECK(count.to_vector()[0] == 2);
}

TEST_CASE("a helper's name may be taken for the user's own function") {
  const Kernel<int, 8> kernel(R"(
    typedef int8 TYPEN;
    int group_sum(int x) { return x + 1; }
    kernel void own(global int* out) { *out = group_sum(dotN((TYPEN)(2), (TYPEN)(3))); })");
  const Buffer<int> out(device(), 1);
  kernel(single_task, out);
  CHECK(out.to_vector()[0] == 49);
}

TEST_CASE("the portable math has the bits of the host's, on scalars and vectors") {
  const Kernel<float, 4> kernel(KernelSource(R"(
    kernel void math(global float* out, global const float* in, global double* wide) {
      vstoreN(clfold_exp(vloadN(0, in)), 0, out);
      out[4] = clfold_pow(in[1], in[2]);
      *wide = clfold_exp((double)in[1]);
    })")
                                    .with_math());
  const std::array in{-3.5F, 0.3F, 7.25F, 80.0F};
  const Buffer<float> out(device(), 5);
  const Buffer<double> wide(device(), 1);
  kernel(single_task, out, Buffer{in}, wide);
  const std::vector<float> found = out.to_vector();
  for (std::size_t i = 0; i < in.size(); ++i) {
    CHECK(found[i] == doctest::Approx(std::exp(in.at(i))).epsilon(1e-6).scale(0));
    CHECK(found[i] == detail::number_of(exp(Value<float>(in.at(i)))));
  }
  CHECK(found[4] == detail::number_of(pow(Value<float>(in[1]), Value<float>(in[2]))));
  CHECK(wide.to_vector()[0] == detail::number_of(exp(Value<double>(double{in[1]}))));
  CHECK(kernel.program().source.find("clfold_sin") == std::string::npos);
}

TEST_CASE("the generators give the published words, and the variates of a map") {
  const Kernel<double> kernel(KernelSource(R"(
    kernel void draw(global uint* words, global double* variates) {
      vstore4(clfold_philox(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88), 0, words);
      uint2 state = (uint2)(1, 2);
      words[4] = clfold_mwc(&state), words[5] = state.x;
      const uint4 block = clfold_threefry(9, 1, 0);
      variates[0] = clfold_uniform_double(block.xy);
      variates[1] = clfold_exponential_double(block.xy);
      variates[2] = clfold_normals_double(block).x;
      variates[3] = clfold_uniform_float(block.x);
      variates[4] = clfold_exponential_float(block.x);
      variates[5] = clfold_normals_float(block.xy).x;
    })")
                                  .with_generators());
  const Buffer<std::uint32_t> words(device(), 6);
  const Buffer<double> variates(device(), 6);
  kernel(single_task, words, variates);
  // Random123's known answer for the digits of pi, and one step of Marsaglia's recurrence.
  CHECK(words.to_vector() == std::vector<std::uint32_t>{0xd16cfe09, 0x94fdcceb, 0x5001e420,
                                                        0x24126ea1, (36969U << 16U) + 2 * 18000,
                                                        36969});
  const auto first_draws = []<class T>(T /*type*/) {
    return Sum<T>{}(
        zip(samples(1, 2, Threefry{9}), samples(1, 2, Threefry{9}), samples(1, 2, Threefry{9})),
        [](auto& a, auto& b, auto& c) {
          return std::array{a.uniform(), b.exponential(), c.normal()};
        });
  };
  const auto wide = first_draws(0.0);
  const auto narrow = first_draws(0.0F);
  CHECK(variates.to_vector() ==
        std::vector<double>{wide[0], wide[1], wide[2], narrow[0], narrow[1], narrow[2]});
}

TEST_CASE("a helper that was not asked for names the call that offers it") {
  CHECK_THROWS_NAMING(InvalidArgument, "clfold_log; call with_math()", Kernel<>("clfold_log(1)"));
  CHECK_THROWS_NAMING(InvalidArgument, "with_generators()", Kernel<>("clfold_mwc(&state)"));
}

TEST_CASE("a kernel has its own N beside the library's") {
  const Kernel<int, 4> mixed(R"(
    #define AT(row) ((row) * N)
    #define LANES N
    typedef struct { int M, N; } Shape;
    int lanes() {
    #if LANES == /* A comment
      */ \
        2
      return -1;
    #elif N == 4
      return N * 100 + sizeof(TYPEN);
    #endif
    }
    kernel void mixed(global int* out, const int N) {
      const Shape shape = {.N = 5};
      out[0] = AT(3), out[1] = lanes(), out[2] = shape.N, out[3] = __LINE__;
    })");
  const Buffer<int> out(device(), 4);
  mixed(single_task, out, 7);
  CHECK(out.to_vector() == std::vector{21, 416, 5, 16});
  CHECK(mixed.info().parameters[1] == "int N");
}

TEST_CASE("the compiler settles an N that macros hide") {
  const Buffer<int> out(device(), 1);
  Kernel<int, 4>(R"(
    #define DECLARE(name) constant int name = 9
    DECLARE(N);
    kernel void hidden(global int* out) { *out = N; })")(single_task, out);
  CHECK(out.to_vector() == std::vector{9});
  const Kernel<int, 4> pasting(R"(
    #ifndef N
    constant int N = 1;
    #endif
    #define PASTE(a, b) a##b
    #define VECTOR(a, b) PASTE(a, b)
    kernel void pasting(global VECTOR(int, N)* out) {})");
  CHECK(pasting.info().parameters[0] == "__global int4* out");
  CHECK_THROWS_NAMING(BuildError, "<text>:3:", Kernel<>("#if N\n#endif\nint f(int N) { typo; }"));
}

TEST_CASE("the usual ways to declare an N need one build") {
  using detail::MeaningOfN;
  const auto guess = [](const char* source) {
    return detail::likely_meaning_of_n(detail::tokenize(source));
  };
  for (const char* source : {"void f(const uint N);", "void f(global int* N);", "void f(Size N);",
                             "void f() { int M = g(1, 2), N, K; }", "struct S { float N[3]; };",
                             "void f() { enum { N }; }", "#define SIZES int M, int N\n"}) {
    CHECK_MESSAGE(guess(source) != MeaningOfN::macro, source);
  }
  for (const char* source : {"constant int N = 4;", "constant int M = 2, N = 4;", "enum { M, N };",
                             "enum Sizes { N = 3 };", "typedef float N;", "int N(int x);"}) {
    CHECK_MESSAGE(guess(source) == MeaningOfN::absent, source);
  }
  for (const char* source : {"int f(int a) { return N + a * N; }", "#if N > 1\n#define W N\n#endif",
                             "void f() { int a[N], b[2] = {1, N}; g(a, N); }", "#pragma unroll N",
                             "#ifndef N\n#define N 8\n#endif", "#define SQUARE(N) N * N"}) {
    CHECK_MESSAGE(guess(source) == MeaningOfN::macro, source);
  }
}

TEST_CASE("-Werror refuses the user's warnings, and finds none in the helpers") {
  const KernelSource sloppy = "kernel void sloppy(global int* out) { *out == 1; }";
  if (device().info().platform != "NVIDIA CUDA") {  // See `never_warns` in runtime/quirks.hpp.
    CHECK_THROWS_NAMING(BuildError, "<text>:1:", Kernel<>(KernelSource(sloppy).option("-Werror")));
  }
  const Kernel<float, 32> clean(KernelSource(R"(
    #define N 3
    kernel void clean(global float* x, local float* scratch) {
      vstoreN(vloadN(0, x), 0, x);
      x[0] = group_sum(dotN(vloadN(0, x), vloadN(0, x)), scratch) + N + M;
    })")
                                    .define("M", 100)
                                    .option("-Werror"));
  const Buffer x{std::vector<float>(32, 2)};
  clean(single_task, x, Local<float>(1));
  CHECK(x.to_vector()[0] == 231);
}
