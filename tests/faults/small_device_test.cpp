#include "support/test.hpp"

#include "faults/layer.hpp"
#include "support/order.hpp"

using namespace clfold;
namespace layer = test::layer;

namespace {

const Options gpu_shape{.launch = {.shape = Shape::gpu}};

std::vector<float> one_to(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.F);
  return values;
}

/// Sums and counts 1 to 1000 in the shape that needs groups and local memory.
layer::Record use_groups(const layer::Disguise& disguise) {
  const Device small = layer::fresh_device(disguise);
  layer::restart();
  CHECK(Sum<float, 4>{small, gpu_shape}(one_to(1000)) == 500500);
  CHECK(Histogram<float, 1>{small, gpu_shape}(one_to(1000), {500, 0.5, 1000.5}).bins ==
        std::vector<std::uint64_t>(500, 2));
  return layer::restart();
}

}  // namespace

TEST_CASE("groups stay within the device's limit") {
  for (const std::size_t limit : {1U, 12U, 64U}) {
    CAPTURE(limit);
    const layer::Record record = use_groups({.group_limit = limit});
    CHECK(record.largest_group <= limit);
    CHECK(record.largest_group > limit / 2);
  }
}

TEST_CASE("groups stay within the limit of their first dimension") {
  const std::string extent = layer::answer(std::array<std::size_t, 3>{12, 1024, 1024});
  CHECK(use_groups({.answers = {{CL_DEVICE_MAX_WORK_ITEM_SIZES, extent}}}).largest_group == 12);
}

TEST_CASE("a kernel's own local memory counts too") {
  const Device small = layer::fresh_device({.group_limit = 64, .local_memory = 1024});
  layer::restart();
  if (small.has_fp64()) CHECK(ExactSum<double, 1>{small, gpu_shape}(indices(1001)) == 500500);
  CHECK(layer::restart().largest_local_total <= 1024);
  const Device tiny = layer::fresh_device({.group_limit = 64, .local_memory = 64});
  CHECK_THROWS_NAMING(DeviceError, "local memory", Sum<float, 4>{tiny, gpu_shape}(one_to(9)));
}

TEST_CASE("an embedded profile without 64-bit integers is refused by name") {
  layer::Disguise embedded{
      .answers = {{CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"}, {CL_DEVICE_EXTENSIONS, "cl_khr_icd"}}};
  const Device lacking = layer::fresh_device(embedded);
  CHECK(!lacking.keeps_promise<int>());
  CHECK_THROWS_NAMING(DeviceError, "without 64-bit integers", Sum<float, 4>{lacking}(one_to(9)));
  embedded.answers[CL_DEVICE_EXTENSIONS] = "cles_khr_int64";
  CHECK(Sum<float, 4>{layer::fresh_device(embedded)}(one_to(9)) == 45);
}

TEST_CASE("a device is split in a way that it offers") {
  if (device().info().max_sub_devices < 2) {
    test::skip("the device cannot be split");
    return;
  }
  const auto offer = [](cl_device_partition_property way) {
    layer::disguise({.answers = {{CL_DEVICE_PARTITION_PROPERTIES, layer::answer(way)}}});
  };
  offer(CL_DEVICE_PARTITION_EQUALLY);
  const std::vector<Device> halves = device().split(2);
  CHECK(halves.size() == 2);
  CHECK(halves[1].info().compute_units == device().info().compute_units / 2);
  offer(CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN);
  CHECK_THROWS_NAMING(InvalidArgument, "its limit is 1", device().split(2));
  layer::disguise({});
}

TEST_CASE("no launch gets two buffers over the same host memory") {
  const std::vector<float> values = one_to(1003);
  const auto from = [&](std::size_t first) { return std::span(values).subspan(first, 1000); };
  const auto terms = [](auto x, auto y, auto z) { return x + 2 * y + 4 * z; };
  // With the lower limit, the three no longer fit one buffer.
  for (const std::uint64_t limit : {1U << 20U, 4004U}) {
    const Device on = layer::fresh_device({.largest_buffer = limit, .shares_host_memory = true});
    const Sum<float, 4> sum{on, {.launch = {.shape = Shape::cpu}}};
    layer::restart();
    CHECK(sum(zip(from(0), from(0), from(0)), terms) == 7 * 500500);
    CHECK(sum(zip(from(1), from(3), from(0)), terms) == 7 * 500500 + 7000);
    CHECK(sum(zip(from(0), from(1), from(3)), terms) == 7 * 500500 + 14000);
    CHECK(layer::restart().undefined_launches == 0);
  }
}

TEST_CASE("local memory stays within the 1 KiB of an embedded device") {
  const layer::Record record = use_groups({.local_memory = 1024});
  CHECK(record.largest_local_argument <= 1024);
  CHECK(record.largest_local_argument > 0);
}

TEST_CASE("host data beyond the largest buffer goes in pieces, and gives the same bits") {
  constexpr std::uint64_t limit = 300'000;
  for (const bool shared : {true, false}) {
    const Device small = layer::fresh_device(
        {.group_limit = 64, .largest_buffer = limit, .shares_host_memory = shared});
    for (const Shape shape : {Shape::cpu, Shape::gpu}) {
      layer::restart();
      const Sum<float, 4> sum{small, {.launch = {.shape = shape}}};
      for (const test::KnownSum& known : test::known_sums) {
        CAPTURE(known.count);
        CHECK(sum(test::order_data<float>(known.count)) == known.in_float);
      }
      const layer::Record record = layer::restart();
      CHECK(record.largest_buffer <= limit);
      CHECK(record.launches > 4'000'000 / limit + test::known_sums.size());
      // Memory of the device's own is read through one mapping, which later calls use again.
      CHECK(record.mappings == (!shared && shape == Shape::cpu ? 1 : 0));
    }
    CHECK_THROWS_NAMING(InvalidArgument, "limit of 300000", Buffer<float>(small, limit));
  }
}

TEST_CASE("where kernels can write to the host's memory, a small result needs no read") {
  if (!device().is_cpu()) {
    test::skip("the layer's stand-in needs a CPU's memory");
    return;
  }
  const Device apart = layer::fresh_device({.group_limit = 64, .shares_host_memory = false});
  layer::disguise({.pinned_writes = true});
  layer::restart();
  for (const test::KnownSum& known : test::known_sums) {
    CHECK(Sum<float, 4>{apart, gpu_shape}(test::order_data<float>(known.count)) == known.in_float);
  }
  const layer::Record record = layer::restart();
  CHECK(record.reads == 0);
  CHECK(record.undefined_launches == 0);
  CHECK(Histogram<float, 1>{apart, gpu_shape}(one_to(1000), {1, 0, 2000}).bins[0] == 1000);
  CHECK(layer::restart().reads == 0);
  layer::disguise({});
}

TEST_CASE("pieces that are copied to the device reach their places in a histogram and in rows") {
  const Device small = layer::fresh_device(
      {.group_limit = 64, .largest_buffer = 100'000, .shares_host_memory = false});
  CHECK(Histogram<float, 1>{small, gpu_shape}(one_to(100'000), {4, 0.5, 100'000.5}).bins ==
        std::vector<std::uint64_t>(4, 25'000));
  for (const std::size_t columns : {1000U, 20001U}) {
    const std::vector<float> row = test::order_data<float>(columns);
    std::vector<float> matrix;
    for (int copy = 0; copy < 40; ++copy) matrix.insert(matrix.end(), row.begin(), row.end());
    CHECK(Sum<float, 4>{small}.rows(matrix, columns) == std::vector(40, test::canonical(row)));
  }
}

TEST_CASE("a tally is exact on a device without 64-bit atomics") {
  layer::Disguise as;
  as.answers[CL_DEVICE_EXTENSIONS] = std::string("cl_khr_fp64") + '\0';
  const Device lacking = layer::fresh_device(as);
  // The signs alternate, so that carries and borrows cross between a word's halves.
  const auto body = [](auto i, auto& tally) {
    tally.add(i % 4999, select(i % 2 == 0, 0x1.fffffep0F, -0x1.000002p-3F));
  };
  const auto each = static_cast<float>(100 * (0x1.fffffep0 - 0x1.000002p-3));
  layer::restart();
  CHECK(Tally<float>{lacking, gpu_shape}(indices(4999 * 200), 4999, body).sums ==
        std::vector(4999, each));
  const std::string source = layer::restart().sources.back();
  CHECK(detail::contains(source, "atomic_add("));
  CHECK(!detail::contains(source, "atom_add("));
}

TEST_CASE("data past the largest buffer is selected from, and a result past it is refused") {
  const Device small =
      layer::fresh_device({.largest_buffer = 100'000, .shares_host_memory = false});
  const std::vector<float> values = one_to(100'001);
  CHECK(Quantiles<float>{small}(values, {0.5})[0] == 50'001);
  CHECK(TopK<float>{small}(values, 2)[1].index == 99'999);
  const auto is_late = [](float bar) { return [=](auto x) { return x > bar; }; };
  CHECK(Filter<float>{small}(values, is_late(80'001)).to_vector() ==
        std::vector(values.end() - 20'000, values.end()));
  CHECK_THROWS_NAMING(InvalidArgument, "25000 elements", Filter<float>{small}(values, is_late(0)));
  CHECK_THROWS_NAMING(InvalidArgument, "limit of 100000", Scan<float>{small}(values));
  CHECK_THROWS_NAMING(InvalidArgument, "limit of 100000", Sort<float>{small}(values));
}
