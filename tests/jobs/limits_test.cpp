#include "support/test.hpp"

#include <fstream>

#include "support/scratch.hpp"

using namespace clfold;

namespace {

constexpr std::size_t mebibyte = 1U << 20U;

std::string padded(std::string text, std::size_t size) {
  text.resize(size, ' ');
  return text;
}

}  // namespace

TEST_CASE("an OpenCL map may have 1 MiB") {
  CHECK(Sum<float>{}.program(indices(1), opencl(padded("x", mebibyte))).source.size() > mebibyte);
  CHECK_THROWS_NAMING(InvalidArgument, "limit is 1048576", opencl(padded("x", mebibyte + 1)));
}

TEST_CASE("a kernel's source may have 16 MiB, as text or as a file, and so may its includes") {
  const test::Scratch scratch;
  CHECK_NOTHROW(KernelSource(padded("", 16 * mebibyte)));
  CHECK_NOTHROW(KernelSource::from_file(scratch.write("most.cl", padded("", 16 * mebibyte))));
  const std::string over = padded("", 16 * mebibyte + 1);
  CHECK_THROWS_NAMING(InvalidArgument, "limit is 16777216", KernelSource(over));
  CHECK_THROWS_NAMING(InvalidArgument, "too large",
                      KernelSource::from_file(scratch.write("over.cl", over)));
  scratch.write("all.h", padded("", 16 * mebibyte));
  CHECK_THROWS_NAMING(InvalidArgument, "over 16 MiB",
                      Kernel<>(KernelSource("#include <all.h>").include_folder(scratch.path(""))));
}

TEST_CASE("includes may not nest without end, nor double at each level" * test::is_long) {
  const test::Scratch scratch;
  for (int level = 0; level < 250; ++level) {
    const std::string next = "#include \"" + std::to_string(level + 1) + ".h\"\n";
    scratch.write(std::to_string(level) + ".h", next + next);
  }
  for (const char* name : {"0.h", "200.h"}) {
    CHECK_THROWS_NAMING(InvalidArgument, "over 16 MiB, or over 200 files deep",
                        Kernel<>(KernelSource::from_file(scratch.path(name))));
  }
}

TEST_CASE("a map may have 100,000 operations, and one that never ends is stopped") {
  const auto squarings = [](std::uint64_t count) {
    return Sum<float, 1>{}.program(std::vector{1.F}, [=](auto x) {
      for (std::uint64_t i = 0; i < count; ++i) x = x * x;
      return x;
    });
  };
  CHECK(std::ranges::count(squarings(99'900).source, '*') > 99'900);
  CHECK_THROWS_NAMING(InvalidArgument, "100000 operations", squarings(~std::uint64_t{0}));
}

TEST_CASE("a call may read 200 arrays") {
  const auto read_tables = [](int count, bool direct = true) {
    return Sum<int, 1>{{.launch = {.direct = direct}}}(indices(1), [=](auto i) {
      Value<int> total = 0;
      for (int k = 1; k <= count; ++k) total += Table<int>{std::array{k}}[i];
      return total;
    });
  };
  CHECK(read_tables(24) == 300);
  if (device().is_cpu() || device().info().max_argument_bytes >= 4096) {
    CHECK(read_tables(200) == 20'100);
    CHECK(read_tables(200, false) == 20'100);
  }
  CHECK_THROWS_NAMING(InvalidArgument, "at most 200 arrays", read_tables(201));
}

TEST_CASE("a source may have 2^62 elements, and a box 2^20 dimensions") {
  CHECK(indices(1ULL << 62U).size() == 1ULL << 62U);
  CHECK_THROWS_NAMING(InvalidArgument, "2^62", indices((1ULL << 62U) + 1));
  CHECK(Box::unit(mebibyte).low.size() == mebibyte);
  CHECK_THROWS_NAMING(InvalidArgument, "at most 1048576 dimensions", Box::unit(mebibyte + 1));
  CHECK_THROWS_NAMING(InvalidArgument, "at most 1048576 dimensions", Box::unit(~std::size_t{0}));
}

TEST_CASE("results that the host's memory cannot hold are refused before any work") {
  const std::uint64_t built = device().programs_built();
  const Sum<double> sum;
  CHECK_THROWS_NAMING(InvalidArgument, "5000000000000 results of 8 bytes each exceed the limit of",
                      sum.rows(indices(1e13), 2));
  CHECK_THROWS_NAMING(InvalidArgument, "5000000000000 results of 8 bytes",
                      sum.columns(indices(1e13), 5e12));
  // The product of these two does not fit 64 bits.
  CHECK_THROWS_NAMING(InvalidArgument, "4611686018427387904 results of 8 bytes",
                      sum.rows(indices(1ULL << 62U), 1));
  CHECK_THROWS_NAMING(InvalidArgument, "10000000000000 results of 32 bytes",
                      TopK<float>{}(indices(1e13), 1e15));
  const auto same = [](auto x) { return x; };
  const auto shifted = [](auto x, auto k) { return 1.0 * x + k; };
  CHECK_THROWS_NAMING(
      InvalidArgument, "100000 histograms of 100663296 bytes",
      Histogram<double>{}.sweep(indices(10), 100'000, same, shifted, {1U << 22U, 0, 1}));
  CHECK(device().programs_built() == built);
  CHECK(TopK<float>{}(indices(3), 1e15).size() == 3);
}

#ifdef __linux__
TEST_CASE("the limit on results is the memory that the system reports") {
  std::ifstream file("/proc/meminfo");
  std::string label;
  std::uint64_t kibibytes = 0;
  file >> label >> kibibytes;
  const std::string limit =
      test::message_of<InvalidArgument>([] { (void)Sum<double>{}.rows(indices(1e13), 2); });
  // A container may be shown less than the machine has.
  const std::uint64_t bytes = std::stoull(limit.substr(limit.find("limit of ") + 9));
  CHECK(bytes >= kibibytes * 1024);
  CHECK_THROWS_NAMING(InvalidArgument, "host's memory",
                      Sum<double>{}.rows(indices(bytes / 8 + 1), 1));

  // A large machine has room for these.
  constexpr std::uint64_t outputs = 1000;
  if (bytes >= 100'000 * outputs * 32 * sizeof(double)) return;
  const auto same = [](auto x) { return x; };
  const auto many = [](auto x, auto /*k*/) {
    std::array<Value<double>, outputs> all;
    all.fill(1.0 * x);
    return all;
  };
  CHECK_THROWS_NAMING(InvalidArgument, "100000 partial results",
                      MonteCarlo<double>{}.sweep(indices(10), 100'000, same, many));
  CHECK_THROWS_NAMING(InvalidArgument, "100000 partial results",
                      Sum<double>{}.sweep(indices(10), 100'000, same, many));
}
#endif
