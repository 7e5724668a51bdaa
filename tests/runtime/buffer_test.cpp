#include "support/test.hpp"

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
