#include "support/test.hpp"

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

TEST_CASE("a call may read 24 arrays") {
  const auto read_tables = [](int count) {
    return Sum<int, 1>{}(indices(1), [=](auto i) {
      Value<int> total = 0;
      for (int k = 1; k <= count; ++k) total += Table<int>{std::array{k}}[i];
      return total;
    });
  };
  CHECK(read_tables(24) == 300);
  CHECK_THROWS_NAMING(InvalidArgument, "at most 24 arrays", read_tables(25));
}

TEST_CASE("a source may have 2^62 elements, and a box 2^20 dimensions") {
  CHECK(indices(1ULL << 62U).size() == 1ULL << 62U);
  CHECK_THROWS_NAMING(InvalidArgument, "2^62", indices((1ULL << 62U) + 1));
  CHECK(Box::unit(mebibyte).low.size() == mebibyte);
  CHECK_THROWS_NAMING(InvalidArgument, "at most 1048576 dimensions", Box::unit(mebibyte + 1));
  CHECK_THROWS_NAMING(InvalidArgument, "at most 1048576 dimensions", Box::unit(~std::size_t{0}));
}
