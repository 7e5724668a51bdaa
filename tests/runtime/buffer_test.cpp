#include "support/test.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "clfold/runtime/quirks.hpp"
#include "support/scratch.hpp"

using namespace clfold;

TEST_CASE("a buffer gives back what it was given") {
  const std::vector<int> values{3, 1, 4, 1, 5};
  const Buffer buffer{values};
  CHECK(buffer.size() == 5);
  CHECK(buffer.device() == device());
  CHECK(buffer.to_vector() == values);
}

TEST_CASE("a buffer made from a count holds zeros") {
  CHECK(Buffer<double>(device(), 3).to_vector() == std::vector<double>(3, 0.0));
}

TEST_CASE("an empty buffer needs no memory") {
  const Buffer<float> buffer{std::vector<float>{}};
  CHECK(buffer.handle() == nullptr);
  CHECK(buffer.slice(0, 0).to_vector().empty());
}

TEST_CASE("slices share memory, nest, and outlive their buffer") {
  const std::vector<int> values{0, 1, 2, 3, 4, 5};
  const Buffer<int> buffer{values};
  buffer.slice(1, 4).slice(1, 2).write(std::array{7, 8});
  CHECK(buffer.to_vector() == std::vector{0, 1, 7, 8, 4, 5});
  const Buffer<int> orphan = Buffer<int>{values}.slice(4, 2);
  CHECK(orphan.to_vector() == std::vector{4, 5});
}

TEST_CASE("bad sizes are refused with their numbers") {
  Buffer<int> buffer(device(), 6);
  CHECK_THROWS_NAMING(InvalidArgument, "3 elements at offset 4", buffer.slice(4, 3));
  CHECK_THROWS_NAMING(InvalidArgument, "out of range", buffer.slice(2, SIZE_MAX));
  CHECK_THROWS_NAMING(InvalidArgument, "2 values", buffer.write(std::array{1, 2}));
  CHECK_THROWS_NAMING(InvalidArgument, "exceeds the limit", Buffer<double>(device(), SIZE_MAX / 4));
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
TEST_CASE("a buffer that was moved from is empty, and such a device is still the device") {
  Buffer first{std::vector{1, 2, 3}};
  Buffer second = std::move(first);
  CHECK(first.to_vector().empty());
  CHECK(first.device() == device());
  CHECK(Sum<int>{}(first) == 0);
  first = std::move(second);
  CHECK(second.empty());
  CHECK(first.to_vector() == std::vector{1, 2, 3});

  Device from = device();
  const Device to = std::move(from);
  CHECK(from.name() == to.name());
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

#ifndef CLFOLD_TEST_SANITIZED  // A sanitizer ends the process where others return null.
TEST_CASE("running out of address space is an error, after which the device works") {
  if (!device().is_cpu()) {
    test::skip("the device's memory is not the process's");
    return;
  }
  const Transform<float, 1> transform;
  const Sum<float, 1> sum;
  const auto works = [&] {
    return transform(indices(3)).to_vector() == std::vector{0.F, 1.F, 2.F} &&
           sum.rows(indices(4), 2) == std::vector{1.F, 5.F};
  };
  REQUIRE(works());
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit tight{pages * static_cast<std::size_t>(getpagesize()), before.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
  CHECK_THROWS_NAMING(DeviceError, "200000000 bytes", Buffer<float>(device(), 50'000'000));
  CHECK_THROWS_NAMING(DeviceError, "200000000 bytes", transform(indices(50'000'000)));
  // Scratch memory, unless the allocator still has room for it.
  CHECK_THROWS(sum.rows(indices(200'000'000), 2));
  setrlimit(RLIMIT_AS, &before);
  CHECK(works());
}
#endif

TEST_CASE("near the system's limit on mappings, PoCL is given no further program") {
  std::size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  if (!detail::is_pocl(device().info()) || limit > 100'000) {
    test::skip("only PoCL keeps mappings, and only Linux's usual limit is quick to reach");
    return;
  }
  const std::string maps = test::read_bytes("/proc/self/maps");
  const std::size_t pages = limit - static_cast<std::size_t>(std::ranges::count(maps, '\n')) - 500;
  const auto page = static_cast<std::size_t>(getpagesize());
  char* const area = static_cast<char*>(
      mmap(nullptr, pages * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (std::size_t i = 0; i < pages; i += 2) mprotect(area + i * page, page, PROT_READ);
  const Sum<std::uint64_t> sum;
  CHECK_THROWS_NAMING(DeviceError, "vm.max_map_count", sum(indices(101)));
  munmap(area, pages * page);
  CHECK(sum(indices(101)) == 5050);
}
