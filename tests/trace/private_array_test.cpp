#include "support/test.hpp"

#include "support/arrangements.hpp"
#include "support/scratch.hpp"

using namespace clfold;

namespace {

/// Leaves the first element at `start`, and sums all: `size * start + i * size * (size - 1) / 2`.
template <class T>
Value<T> ramp(std::size_t size, const Value<T>& start, const Value<T>& i) {
  PrivateArray<T> cells(size, start);
  loop(size, [&](auto k) { cells.set(k, cells[k] + i * cast<T>(k)); });
  return loop(size, Value<T>(T{0}), [&](auto k, auto sum) { return sum + cells[k]; });
}

/// The sum of those for `i` below 40.
int sum_of_ramps(int size, int start) { return 40 * size * start + 780 * size * (size - 1) / 2; }

}  // namespace

TEST_CASE("private arrays of like sizes share a program") {
  for (const Options& options : test::both_shapes) {
    const std::uint64_t before = device().programs_built();
    for (const int size : {100, 65, 127, 128}) {
      CHECK(Sum<int>{options}(indices(40), [=](auto i) {
              return ramp<int>(static_cast<std::size_t>(size), 3, cast<int>(i));
            }) == sum_of_ramps(size, 3));
    }
    CHECK(device().programs_built() - before == 1);
  }
}

TEST_CASE("so do forward derivatives through them") {
  const Sum<float> sum{{.place = Place::device}};
  const std::uint64_t before = device().programs_built();
  for (const int size : {20, 31, 17}) {
    const auto found = sum.gradient(indices(40), std::array{3.F}, [=](auto i, auto p) {
      return ramp<float>(static_cast<std::size_t>(size), p[0], cast<float>(i));
    });
    CHECK(found.value == static_cast<float>(sum_of_ramps(size, 3)));
    CHECK(found.gradient[0] == static_cast<float>(40 * size));
  }
  CHECK(device().programs_built() - before == 1);
}

TEST_CASE("a reverse gradient sees each size of a private array") {
  const std::vector<float> parameters(100, 3);
  for (const int size : {16, 9}) {
    const auto found = Sum<float>{}.gradient(indices(40), parameters, [=](auto i, auto p) {
      return ramp<float>(static_cast<std::size_t>(size), p[i], cast<float>(i));
    });
    CHECK(found.value == static_cast<float>(sum_of_ramps(size, 3)));
    CHECK(found.gradient[39] == static_cast<float>(size));
  }
}

TEST_CASE("a fault names a private array's own size, though its program has room for more") {
  const auto read = [](std::size_t size, int count) {
    return Sum<int>{}(indices(count), [=](auto i) { return PrivateArray<int>(size, 1)[i]; });
  };
  CHECK_THROWS_NAMING(InvalidArgument, "reads index 30 of a private array of 30", read(30, 31));
  CHECK_THROWS_NAMING(InvalidArgument, "reads index 20 of a private array of 20", read(20, 21));
  CHECK(read(20, 20) == 20);
}

TEST_CASE("private arrays may fill their limit, though their rounded sizes would pass it") {
  for (const std::size_t first : {4097U, 5000U}) {
    CHECK(Sum<int, 1>{}(indices(3), [=](auto i) {
            const PrivateArray<int> ones(first, 1);
            const PrivateArray<int> twos(8192 - first, 2);
            return ones[first - 1 - i] + twos[8191 - first - i];
          }) == 9);
  }
}

TEST_CASE("private arrays may take 128 KiB, and 32 KiB beside derivatives") {
  const auto ends = [](std::size_t size) {
    return [=](auto i) {
      PrivateArray<float> cells(size, 1.F);
      cells.set(size - 1 - i, 2);
      return cells[size - 1] + cells[i];
    };
  };
  // A GPU would set gigabytes aside.
  CHECK(Sum<float>{device().is_cpu() ? device() : device("host")}(indices(40), ends(32768)) == 81);
  const auto slope = [&](auto x) {
    return derivative([&](auto y) { return y * ends(8193)(0U); }, x);
  };
  CHECK_THROWS_NAMING(InvalidArgument, "at most 32768 bytes",
                      Sum<float>{}(std::vector{1.F}, slope));
}

TEST_CASE("a checkpoint names a private array by its size, and not by its room") {
  const test::Scratch scratch;
  Report report;
  const Sum<int> sum{{.report = &report, .checkpoint = scratch.path("file")}};
  const auto run = [&](auto size) {
    return sum(indices(50), [=](auto i) { return PrivateArray<int>(size)[i] + 1; });
  };
  // Earlier releases traced all arrays in this way.
  CHECK(run(detail::FixedSize{100}) == 50);
  CHECK(run(std::size_t{100}) == 50);
  CHECK(report.resumed == 50);
  CHECK_THROWS_AS(run(std::size_t{101}), InvalidArgument);
}

TEST_CASE("a sweep may have private arrays in both stages") {
  for (const int size : {12, 15}) {
    const auto count = static_cast<std::size_t>(size);
    const auto found = Sum<int>{}.sweep(
        indices(40), 2, [=](auto i) { return ramp<int>(count, 3, cast<int>(i)); },
        [=](auto end, auto k) { return end + ramp<int>(count, cast<int>(k), 0); });
    CHECK(found == std::vector{sum_of_ramps(size, 3), sum_of_ramps(size, 4)});
  }
}
