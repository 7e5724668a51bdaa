#include "support/test.hpp"

#include "faults/layer.hpp"

using namespace clfold;
namespace layer = test::layer;

namespace {

/// A device that claims 64 MiB, so that its pool holds 8.
Device small_memory() {
  return layer::fresh_device(
      {.answers = {{CL_DEVICE_GLOBAL_MEM_SIZE, layer::answer(cl_ulong{64} << 20U)}}});
}

constexpr std::size_t mebibyte = 1U << 18U;  // In floats.

}  // namespace

TEST_CASE("a new buffer takes the memory of one that is gone, and starts as zeros") {
  const Device own = small_memory();
  (void)Buffer<float>{own, std::vector<float>(mebibyte, 7)};
  layer::restart();
  const Buffer<float> again(own, mebibyte);
  CHECK(layer::restart().largest_buffer == 0);
  CHECK(again.to_vector() == std::vector<float>(mebibyte, 0));
  const Buffer<float> other(own, mebibyte);
  CHECK(layer::restart().largest_buffer == 4 * mebibyte);
}

TEST_CASE("memory whose handle others have had is not used again") {
  const Device own = small_memory();
  CHECK(Buffer<float>(own, mebibyte).handle() != nullptr);
  layer::restart();
  const Buffer<float> next(own, mebibyte);
  CHECK(layer::restart().largest_buffer == 4 * mebibyte);
}

TEST_CASE("the pool is bounded, gives way, and can be emptied") {
  const Device own = small_memory();
  const auto fill_pool = [&] {
    for (std::size_t i = 0; i < 10; ++i) (void)Buffer<float>(own, 3 * mebibyte + i);
  };
  const std::int64_t before = layer::references();
  fill_pool();
  CHECK(layer::references() == before + 2);
  own.release_memory();
  CHECK(layer::references() == before);

  fill_pool();
  {
    const Buffer<float> large(own, 15 * mebibyte);
    CHECK(layer::references() == before + 1);
  }
  fill_pool();
  layer::restart({.first = 0, .count = 1});
  const Buffer<float> after_a_refusal(own, 100);
  CHECK(layer::restart().first_failed == "clCreateBuffer");
  CHECK(layer::references() == before + 1);
}

TEST_CASE("reduce_into does not fetch its result") {
  const Device own = layer::fresh_device({});
  const Buffer<unsigned> values{own, std::vector(1000, 3U)};
  const Buffer<unsigned> total(own, 1);
  const Queue queue(own);
  layer::restart();
  reduce_into(queue, total, Sum<unsigned>{own}, values).wait();
  const layer::Record record = layer::restart();
  CHECK(record.reads + record.mappings == 0);
  CHECK(record.launches == (own.is_cpu() ? 2 : 1));
  CHECK(total.to_vector() == std::vector{3000U});
}

TEST_CASE("a table is sent once, and a new one is never taken for one that is gone") {
  const Device apart = layer::fresh_device({.shares_host_memory = false});
  const auto total = [&](const Table<int>& table) {
    return Sum<unsigned>{apart}(indices(table.size()), [&](auto i) { return table[i]; });
  };
  for (int value = 1; value <= 3; ++value) {
    const Table table{std::vector(100'000, value)};
    CHECK(total(table) == 100'000 * value);
    layer::restart();
    CHECK(total(table) == 100'000 * value);
    CHECK(layer::restart().largest_buffer == 0);
    const std::int64_t held = layer::references();
    if (value == 3) apart.release_memory();
    CHECK(layer::references() == held - (value == 3 ? 1 : 0));
  }
}

TEST_CASE("a GPU's sum, scan, histogram and search are one launch each, with no fill or read") {
  if (!device().is_cpu()) {
    test::skip("the layer's stand-in needs a CPU's memory");
    return;
  }
  const Device apart = layer::fresh_device({.group_limit = 64, .shares_host_memory = false});
  layer::disguise({.pinned_writes = true});
  const Options shape{.launch = {.shape = Shape::gpu}};
  constexpr unsigned count = 300'001;
  const Buffer<unsigned> ones{apart, std::vector(count, 1U)};
  const Buffer<unsigned> out(apart, count);
  const auto check = [&](const auto& is_right) {
    REQUIRE(is_right());
    layer::restart();
    CHECK(is_right());
    const layer::Record record = layer::restart();
    CHECK(record.commands == 1);
    return record.reads + record.mappings;
  };
  CHECK(check([&] { return Sum<unsigned>{apart, shape}(ones) == count; }) == 0);
  CHECK(check([&] { return Scan<unsigned>{apart, shape}(ones, out).size() == count; }) == 0);
  const Histogram<float> histogram{apart, shape};
  CHECK(check([&] { return histogram(out, {2, 1, 2001}).bins[0] == 1000; }) == 0);
  const auto misplaced = [&](auto x) { return search(out, x) != x; };
  // Only a kernel in PTX can tell of a fault without a read.
  CHECK(check([&] { return Sum<unsigned>{apart, shape}(out, misplaced) == 0; }) <= 1);
  out.slice(count - 1, 1).write(std::vector{0U});
  CHECK_THROWS_NAMING(InvalidArgument, "element 300000",
                      Sum<unsigned>{apart, shape}(out, misplaced));
  layer::disguise({});
}

TEST_CASE("host arrays that are staged, and sent ahead in pieces, arrive whole") {
  const Device apart =
      layer::fresh_device({.largest_buffer = 32U << 20U, .shares_host_memory = false});
  std::vector<std::uint32_t> numbers(20'000'003);
  std::iota(numbers.begin(), numbers.end(), 0U);
  const std::vector<std::uint8_t> threes(numbers.size(), 3);
  const auto misplaced = [](auto x, auto three, auto i) { return (x != i) | (three != 3); };
  for (int call = 0; call < 2; ++call) {
    layer::restart();
    CHECK(Sum<std::uint32_t>{apart}(zip(numbers, threes, indices(numbers.size())), misplaced) == 0);
    CHECK(layer::restart().launches >= 3);
  }
  numbers.resize(5'000'001);
  const bool is_whole = Buffer<std::uint32_t>{apart, numbers}.to_vector() == numbers;
  CHECK(is_whole);
}
