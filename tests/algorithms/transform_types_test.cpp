// A Transform writes each output in the type of its buffer.
#include "support/test.hpp"

#include <complex>

#include "support/teams.hpp"

using namespace clfold;

TEST_CASE("an integer beside a float is stored exactly") {
  const Buffer<float> distances(device(), 2);
  const Buffer<int> places(device(), 2);
  const auto map = [](auto x) { return std::pair{x / 2, 20'000'001}; };
  Transform<float>{}(std::vector{1.F, 3.F}, map, distances, places);
  CHECK(distances.to_vector() == std::vector{0.5F, 1.5F});
  CHECK(places.to_vector() == std::vector(2, 20'000'001));
  Transform<float>{}(std::vector{5.F, 7.F}, map, std::tuple{distances, places});
  CHECK(distances.to_vector() == std::vector{2.5F, 3.5F});

  const auto bytes = detail::BufferAccess::cast<std::uint8_t>(places);
  CHECK_THROWS_NAMING(InvalidArgument, "overlap",
                      Transform<float>{}(indices(2), map, places, bytes.slice(5, 2)));
}

TEST_CASE("an integer beside a float is not rounded, unless the map casts it") {
  const auto pair = [](auto i) { return std::pair{i * 0.5F, i + 20'000'000}; };
  CHECK_THROWS_NAMING(InvalidArgument, "element 1 gives the integer 20000001",
                      Transform<float>{}(indices(2), pair));
  CHECK(Transform<float>{}(indices(1), pair)[1].to_vector() == std::vector{2e7F});
  const auto kept = [](int parity) {
    return [=](auto i) { return std::tuple{i % 2 == parity, i * 0.5F, i + 20'000'000}; };
  };
  CHECK_THROWS_NAMING(InvalidArgument, "20000001", Filter<float>{}(indices(3), kept(1)));
  CHECK(Filter<float>{}(indices(3), kept(0))[1].to_vector() == std::vector{2e7F, 20'000'002.F});
  const auto rounded = [](auto i) { return std::pair{i * 0.5F, cast<float>(i + 20'000'000)}; };
  CHECK(Transform<float>{}(indices(2), rounded)[1].to_vector() == std::vector{2e7F, 2e7F});
}

TEST_CASE("real, complex and 16-bit buffers mix, on two devices too" * test::is_long) {
  constexpr std::size_t count = 300'001;
  const auto map = [](auto i) {
    const auto x = cast<float>(i);
    return std::tuple{i % 100, ComplexValue{x, -x}, i % 2048, i};
  };
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const std::vector<Device> devices = test::twins(2);
    const Buffer<std::int8_t> small(devices[0], count);
    const Buffer<std::complex<float>> turned(devices[0], count);
    const Buffer<Half> halves(devices[0], count);
    const Buffer<std::complex<double>> wide(devices[0], count);
    Transform<float>{devices, {.launch = {.shape = shape}}}(indices(count), map, small, turned,
                                                            halves, wide);
    const auto found =
        std::tuple{small.to_vector(), turned.to_vector(), halves.to_vector(), wide.to_vector()};
    std::size_t right = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto x = static_cast<float>(i);
      const bool is_right =
          std::get<0>(found)[i] == static_cast<int>(i % 100) &&
          std::get<1>(found)[i] == std::complex{x, -x} &&
          static_cast<float>(std::get<2>(found)[i]) == static_cast<float>(i % 2048) &&
          std::get<3>(found)[i] == double{x};
      right += is_right ? 1 : 0;
    }
    CHECK(right == count);
  }
}

TEST_CASE("the source makes its elements in T, whatever the buffers hold" * test::is_long) {
  const std::array outs{Buffer<double>(device(), 1), Buffer<double>(device(), 1)};
  Transform<float>{}(midpoints(0.0, 0.2, 1), [](auto x) { return std::array{x, -x}; }, outs);
  CHECK(outs[1].to_vector()[0] == double{-0.1F});
}
