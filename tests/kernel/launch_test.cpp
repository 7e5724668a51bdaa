#include "support/test.hpp"

#include <thread>

#include "clfold/runtime/quirks.hpp"

using namespace clfold;

namespace {

using Ints = std::vector<int>;
using Floats = std::vector<float>;

struct Charge {
  std::int8_t sign;
  double amount;
};
CLFOLD_STRUCT(Charge, sign, amount);

struct Particle {
  std::uint16_t tag;
  cl_float4 position;
  std::array<Charge, 2> charges;
  int grid[2][3];  // NOLINT(modernize-avoid-c-arrays)
};
CLFOLD_STRUCT(Particle, tag, position, charges, grid);

// A program for each case would take a second each.
constexpr const char* text = R"(
typedef TYPE1 real;
kernel void axpy(global real* y, global const TYPE1* x, real a) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void numbers(global long* out, char a, ushort b, long c, ulong d, float e, int4 v) {
  out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e * 4; out[5] = v.w;
  out[6] = SUM * 2; out[7] = 1 -NEGATIVE; out[8] = sizeof(TYPE2); out[9] = as_int(THIRD);
  out[10] = sizeof(TEXT); out[11] = N;
}
kernel void ids(global int* out) {
  const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  const size_t row = (z - get_global_offset(2)) * get_global_size(1) + y - get_global_offset(1);
  out[row * get_global_size(0) + x - get_global_offset(0)] =
      get_work_dim() * 10000 + get_local_id(0) * 1000 + z * 100 + y * 10 + x;
}
kernel void reverse(global int* out, constant int* table, local int* shared) {
  shared[get_local_id(0)] = table[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];
}
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fours(global int* out) {
  local int shared[100];
  shared[get_local_id(0)] = get_local_size(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = shared[3 - get_local_id(0)];
}
kernel void move(global Particle* particles, Particle by) {
  global Particle* p = particles + get_global_id(0);
  p->tag += by.tag;
  p->position += by.position;
  p->charges[1].amount += by.charges[1].sign * by.charges[1].amount;
  p->grid[1][2] += by.grid[1][2];
}
)";

Kernel<float> kernel(const char* name) {
  return Kernel<float>(KernelSource(text)
                           .declare<Particle>()
                           .declare<Charge>()
                           .type<cl_short8>("TYPE2")
                           .define("SUM", "(1 + 2)")
                           .define("NEGATIVE", -5)
                           .define("THIRD", 1.0F / 3)
                           .define("TEXT", "\"a -D b\""),
                       name);
}

/// Each number of steps makes a program of its own, which the driver has not yet loaded.
Kernel<int> counting_to(int steps) {
  constexpr const char* source = R"(kernel void count(global int* out) {
    volatile int steps = 0;
    while (steps < STEPS) ++steps;
    out[get_global_id(0)] = steps;
  })";
  return Kernel<int>(KernelSource(source).define("STEPS", steps));
}

}  // namespace

TEST_CASE("a kernel takes buffers, aligned slices and scalars") {
  const std::size_t step = device().info().buffer_alignment / sizeof(float);
  const Buffer y{Floats(step + 2, 1)};
  const Buffer x{Floats{10, 20}};
  kernel("axpy")(2, y.slice(step, 2), x, 0.5);
  kernel("axpy")(1, y, x, 3);
  kernel("axpy")(0, y.slice(0, 0), x, 3);
  Floats expected(step + 2, 1);
  expected[0] = 31, expected[step] = 6, expected[step + 1] = 11;
  CHECK(y.to_vector() == expected);
}

TEST_CASE("scalars are converted, and defines keep their text and bits") {
  const Buffer<std::int64_t> out(device(), 12);
  kernel("numbers")(single_task, out, -128, 65535L, std::int16_t{-7}, 1L << 40, -3,
                    cl_int4{{1, 2, 3, 4}});
  CHECK(out.to_vector() ==
        std::vector<std::int64_t>{-128, 65535, -7, 1L << 40, -12, 4, 6, 6, 16, 0x3EAAAAAB, 7, 1});
}

TEST_CASE("a parameter behind typedefs and macros is converted and checked") {
  const Kernel<float> kernel(KernelSource(R"(
    typedef unsigned long u64;
    #ifdef WIDE
    typedef TYPE2 real;
    #else
    typedef int real;
    #endif
    kernel void aliases(global u64* out, u64 a, real b) { out[0] = a; out[1] = b * 4; })")
                                 .define("WIDE")
                                 .type<float>("TYPE2"));
  const Buffer<std::uint64_t> out(device(), 2);
  kernel(single_task, out, 7, 0.5);
  CHECK(out.to_vector() == std::vector<std::uint64_t>{7, 2});
  CHECK_THROWS_NAMING(InvalidArgument, "argument 2", kernel(single_task, out, 2.5F, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "Buffer of int", kernel(single_task, Buffer{Ints(4)}, 1, 0));
}

TEST_CASE("a struct that the source lays out itself takes only an unchecked buffer") {
  const Kernel<float> kernel(R"(
    typedef struct { int amount; float sign; } Charge;
    kernel void own(global Charge* out, constant Charge* in) { out->sign = in->amount; })");
  const Buffer<Charge> charges(device(), 1);
  const Buffer out{Floats{0, 0}};
  CHECK_THROWS_NAMING(InvalidArgument, "declare<Charge>", kernel(single_task, charges, charges));
  CHECK_THROWS_NAMING(InvalidArgument, "unchecked(buffer)", kernel(single_task, out, out));
  kernel(single_task, unchecked(out), unchecked(Buffer{Ints{7, 0}}));
  CHECK(out.to_vector() == Floats{0, 7});
}

TEST_CASE("an unchecked buffer is still no value and no local memory") {
  const auto any = unchecked(Buffer<int>(device(), 8));
  CHECK_THROWS_NAMING(InvalidArgument, "a) cannot take a Buffer", kernel("axpy")(1, any, any, any));
  CHECK_THROWS_NAMING(InvalidArgument, "argument 3", kernel("reverse")(1, any, any, any));
}

TEST_CASE("a path in place of a text gets a hint") {
  CHECK_THROWS_NAMING(BuildError, "from_file", Kernel<float>("step.CL"));
}

TEST_CASE("a kernel that was moved from is an error until it is assigned") {
  Kernel<float> first = kernel("axpy");
  const Kernel<float> second = std::move(first);
  const Buffer y{Floats{1}};
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK_THROWS_NAMING(InvalidArgument, "Kernel was moved from", first(1, y, y, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", first.enqueue(Queue(), 1, y, y, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", first.program());
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  first = second;
  first(1, y, y, 1);
  CHECK(y.to_vector() == Floats{2});
}

TEST_CASE("ranges have up to three dimensions, offsets and groups") {
  const Buffer<int> out(device(), 4);
  kernel("ids")(NDRange(4).offset(5).group(2), out);
  CHECK(out.to_vector() == Ints{10005, 11006, 10007, 11008});
  kernel("ids")(NDRange(2, 2).group(2, 1).offset(1, 3), out);
  CHECK(out.to_vector() == Ints{20031, 21032, 20041, 21042});
  kernel("ids")(NDRange(1, 2, 2).offset(1, 2, 3).group(1, 1, 1), out);
  CHECK(out.to_vector() == Ints{30321, 30331, 30421, 30431});
}

TEST_CASE("local and constant memory") {
  const Buffer table{Ints{1, 2, 3, 4, 5, 6}};
  const Buffer<int> out(device(), 6);
  kernel("reverse")(NDRange(6).group(3), out, table, Local<int>(3));
  CHECK(out.to_vector() == Ints{3, 2, 1, 6, 5, 4});
  kernel("reverse")(6, out, table, Local<int>::per_item());
  CHECK(out.to_vector() == Ints{6, 5, 4, 3, 2, 1});
}

TEST_CASE("a kernel tells what it needs, and gets the group that it requires") {
  const auto fours = kernel("fours");
  CHECK(fours.info().parameters == std::vector<std::string>{"__global int* out"});
  CHECK(fours.info().max_group_size >= 4);
  if (detail::is_pocl(device().info()) && device().info().driver_version.starts_with("5.")) {
    test::skip("PoCL 5 reports no local memory for a kernel's own arrays");
  } else {
    CHECK(fours.info().local_memory >= 16);
  }
  CHECK(fours.program().options.starts_with("-D TYPE1=float -D N=1 "));
  CHECK(fours.program().source.find("dot2") == std::string::npos);
  const Buffer<int> out(device(), 8);
  fours(8, out);
  CHECK(out.to_vector() == Ints(8, 4));
  CHECK_THROWS_NAMING(InvalidArgument, "requires groups of 4 x 1 x 1, not 2",
                      fours(NDRange(8).group(2), out));
  CHECK(device().has_extension("cl_khr_fp64") == device().has_fp64());
  CHECK_FALSE(device().has_extension("cl_khr"));
}

TEST_CASE("a struct has one layout on both sides") {
  const Particle one{7, {{1, 2, 3, 4}}, {{{1, 0.5}, {-1, 0.25}}}, {{0, 0, 0}, {0, 0, 9}}};
  const Buffer particles{std::vector{Particle{}, one}};
  kernel("move")(2, particles, one);
  const Particle moved = particles.to_vector()[1];
  CHECK(moved.tag == 14);
  CHECK(moved.position.s[3] == 8);
  CHECK(moved.charges[0].amount == 0.5);
  CHECK(moved.charges[1].amount == 0);
  CHECK(moved.grid[1][2] == 18);

  // What the macro asserts: a packed struct, and one with a member left out.
  using detail::describe_member;
  const auto tag = describe_member<char>("tag", 0);
  CHECK(
      detail::StructLayout{"S", 8, std::array{tag, describe_member<int>("n", 4)}}.matches_opencl());
  CHECK_FALSE(
      detail::StructLayout{"S", 5, std::array{tag, describe_member<int>("n", 1)}}.matches_opencl());
  CHECK_FALSE(detail::StructLayout{"S", 8, std::array{tag}}.matches_opencl());
}

TEST_CASE("images in two and three dimensions") {
  if (!device().info().has_images) {
    test::skip("the device has no images");
    return;
  }
  const Kernel<float> layer(R"(
    constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    kernel void layer(write_only image2d_t out, read_only image3d_t in, int z) {
      const int x = get_global_id(0), y = get_global_id(1);
      write_imagef(out, (int2)(x, y), convert_float4(read_imageui(in, nearest, (int4)(x + 1, y, z, 0))));
    })");
  std::vector<cl_uchar4> voxels(12);
  for (cl_uchar i = 0; i < 12; ++i) voxels[i].s[1] = i;
  const Image<cl_uchar4, 3> in(device(), {3, 2, 2}, voxels);
  const Image<cl_float4> out(device(), {3, 2});
  layer({3, 2}, out, in, 1);
  Floats green;
  green.reserve(out.size());
  for (const cl_float4& pixel : out.to_vector()) green.push_back(pixel.s[1]);
  CHECK(green == Floats{7, 8, 8, 10, 11, 11});
  CHECK_THROWS_NAMING(InvalidArgument, "cannot take a 2-D Image", layer({3, 2}, out, out, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "12 pixels to an image of 3 x 2",
                      Image<cl_uchar4>(device(), {3, 2}, voxels));
  CHECK_THROWS_NAMING(InvalidArgument, "0 x 2 pixels", Image<float>(device(), {0, 2}));
  CHECK_THROWS_NAMING(InvalidArgument, "exceeds", Image<float>(device(), {1 << 30, 2}));
}

TEST_CASE("a held launch keeps its own arguments, and does not run after a failure") {
  const auto axpy = kernel("axpy");
  const Queue queue({.out_of_order = true});
  const Buffer y{Floats{0}};
  const UserEvent gate;
  const UserEvent broken;
  Event last = gate;
  for (int i = 1; i <= 100; ++i) last = axpy.enqueue(queue.after(last), 1, y, Buffer{Floats{2}}, i);
  const Event skipped = axpy.enqueue(queue.after(last, broken), 1, y, y, 1);
  gate.complete();
  broken.fail("cancelled");
  CHECK(queue.after(last).read(y).get() == Floats{10100});
  CHECK_THROWS_NAMING(Error, "cancelled", skipped.wait());
  CHECK(skipped.name() == "axpy");
  CHECK(y.to_vector() == Floats{10100});
}

TEST_CASE("threads share a kernel") {
  const auto axpy = kernel("axpy");
  const Buffer x{Floats{1}};
  Floats totals(3);
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (std::size_t t = 0; t < totals.size(); ++t) {
      threads.emplace_back([&, t] {
        const Buffer y{Floats{0}};
        for (int i = 0; i < 100; ++i) axpy(1, y, x, t + 1);
        totals[t] = y.to_vector()[0];
      });
    }
  }
  CHECK(totals == Floats{100, 200, 300});
}

TEST_CASE("launches of one kernel may be under way together, whatever their ranges") {
  const Kernel<int> count = counting_to(300000);
  const Queue unordered({.out_of_order = true});
  const std::array<Queue, 2> ordered;
  std::vector<Buffer<int>> outs;
  for (std::size_t items = 1; items <= 60; ++items) outs.emplace_back(Ints(items + 1));
  // The last third takes turns with an offset.
  const auto offset = [](std::size_t items) { return items > 40 ? items % 2 : 0; };
  for (const Buffer<int>& out : outs) {
    const std::size_t items = out.size() - 1;
    count.enqueue(items <= 20 ? unordered : ordered[items % 2],
                  NDRange(items).group(1).offset(offset(items)), out);
  }
  for (const Queue& queue : {unordered, ordered[0], ordered[1]}) queue.finish();
  for (const Buffer<int>& out : outs) {
    Ints expected(out.size(), 300000);
    (offset(out.size() - 1) == 0 ? expected.back() : expected.front()) = 0;
    CHECK(out.to_vector() == expected);
  }
}

TEST_CASE("a launch outlives its queue, and later ones still keep clear of it") {
  const Kernel<int> count = counting_to(3000000);
  for (std::size_t items = 1; items <= 8; ++items) {
    const UserEvent go;
    for (int i = 0; i < 2; ++i) {
      count.enqueue(Queue().after(go), NDRange(1).group(1), Buffer{Ints(1)});
    }
    go.complete();
    const Buffer out{Ints(items)};
    count(NDRange(items).group(1), out);
    CHECK(out.to_vector() == Ints(items, 3000000));
  }
}

TEST_CASE("wrong arguments are refused by name") {
  const auto axpy = kernel("axpy");
  const Buffer<float> floats(device(), 8);
  const Buffer<int> ints(device(), 8);
  const Buffer<std::int64_t> longs(device(), 12);
  CHECK_THROWS_NAMING(InvalidArgument, "takes 3 arguments (__global", axpy(8, floats, floats));
  CHECK_THROWS_NAMING(InvalidArgument, "argument 2 (__global float* x) cannot take a Buffer of int",
                      axpy(8, floats, ints, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "y) cannot take a Buffer of int", axpy(8, ints, floats, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "cannot take a value of type long", axpy(8, 1L, floats, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "a) cannot take a Buffer", axpy(8, floats, floats, floats));
  CHECK_THROWS_NAMING(InvalidArgument, "cannot take a Local", axpy(8, Local<float>(8), floats, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "starts at byte 4", axpy(1, floats.slice(1, 1), floats, 1));
  const auto numbers = kernel("numbers");
  const cl_int4 v{};
  CHECK_THROWS_NAMING(InvalidArgument, "(char a) cannot hold 128",
                      numbers(1, longs, 128, 0, 0, 0, 0, v));
  CHECK_THROWS_NAMING(InvalidArgument, "cannot hold -129", numbers(1, longs, -129, 0, 0, 0, 0, v));
  CHECK_THROWS_NAMING(InvalidArgument, "(ulong d) cannot hold -1",
                      numbers(1, longs, 0, 0, 0, -1, 0, v));
  CHECK_THROWS_NAMING(InvalidArgument, "18446744073709551615",
                      numbers(1, longs, 0, 0, ~0UL, 0, 0, v));
  CHECK_THROWS_NAMING(InvalidArgument, "type double", numbers(1, longs, 0, 0, 0.5, 0, 0, v));
  CHECK_THROWS_NAMING(InvalidArgument, "type float4",
                      numbers(1, longs, 0, 0, 0, 0, 0, cl_float4{}));
  CHECK_THROWS_NAMING(InvalidArgument, "a Buffer of float", kernel("move")(1, floats, Particle{}));
  CHECK_THROWS_NAMING(InvalidArgument, "type Charge",
                      kernel("move")(1, Buffer<Particle>(device(), 1), Charge{}));
}

TEST_CASE("bad ranges, groups and memory sizes are refused with their numbers") {
  const auto reverse = kernel("reverse");
  const Buffer<int> ints(device(), 8);
  const auto launch = [&](const NDRange& range, std::size_t local = 8) {
    reverse(range, ints, ints, Local<int>(local));
  };
  CHECK_THROWS_NAMING(InvalidArgument, "3 does not divide the range of 8",
                      launch(NDRange(8).group(3)));
  CHECK_THROWS_NAMING(InvalidArgument, "128 x 128 exceeds the limit",
                      launch(NDRange(128, 128).group(128, 128)));
  CHECK_THROWS_NAMING(InvalidArgument, "cannot be 0", NDRange(8).group(0));
  CHECK_THROWS_NAMING(InvalidArgument, "cannot be -8", NDRange(-8));
  CHECK_THROWS_NAMING(InvalidArgument, "2-D range cannot have a 1-D group", NDRange(8, 8).group(4));
  CHECK_THROWS_NAMING(InvalidArgument, "too many", launch({1L << 40, 1L << 40}));
  CHECK_THROWS_NAMING(InvalidArgument, "400000000 bytes of local memory", launch(8, 100'000'000));
  CHECK_THROWS_NAMING(InvalidArgument, "local memory", launch(8, SIZE_MAX / 2));
  CHECK_THROWS_NAMING(InvalidArgument, "0 bytes", launch(8, 0));
  const auto half = Local<int>::per_item(device().info().local_memory / 8);
  CHECK_THROWS_NAMING(InvalidArgument, "local memory",
                      reverse(NDRange(8).group(4), ints, ints, half));
  const Buffer<int> large(device(), device().info().constant_memory / 4 + 1);
  CHECK_THROWS_NAMING(InvalidArgument, "for constant memory",
                      reverse(8, ints, large, Local<int>(8)));
}

TEST_CASE("bad names and options are refused") {
  CHECK_THROWS_NAMING(InvalidArgument, "no kernel \"axp\". Its kernels are: ", kernel("axp"));
  CHECK_THROWS_NAMING(InvalidArgument, "reverse", kernel("ids;reverse"));
  CHECK_THROWS_NAMING(InvalidArgument, "fours", kernel(""));
  CHECK_THROWS_NAMING(InvalidArgument, "no __kernel", Kernel<>("// Nothing."));
  KernelSource source("kernel void k(global int* out) { *out = N; }");
  CHECK_THROWS_NAMING(InvalidArgument, "identifier", source.define("A -D B"));
  CHECK_THROWS_NAMING(InvalidArgument, "TYPE1", source.define("TYPE1", "int"));
  for (const char* value : {"1\n#error", "1 \\", "1 /* open"}) {
    CHECK_THROWS_NAMING(InvalidArgument, "own line", source.define("A", value));
  }
  CHECK_THROWS_NAMING(InvalidArgument, "include_folder", source.option("-I a b"));
  const Buffer<int> out(device(), 1);
  Kernel<>(source.define("N", 1024))(single_task, out);
  CHECK(out.to_vector()[0] == 1024);
}
