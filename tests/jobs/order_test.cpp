#include "support/test.hpp"

#include "support/order.hpp"

using namespace clfold;

namespace {

// The GPU shape runs on a CPU too, and the CPU shape on a GPU.
constexpr std::array shapes{Shape::cpu, Shape::gpu};

template <class T, int N>
void check_known_sums(const Launch& launch) {
  static const Buffer<T> data{test::order_data<T>(test::known_sums.back().count)};
  const Sum<T, N> sum{Options{.launch = launch}};
  for (const test::KnownSum& known : test::known_sums) {
    CAPTURE(known.count);
    CHECK(sum(data.slice(0, known.count)) == (sizeof(T) == 4 ? known.in_float : known.in_double));
  }
}

/// Neither associative nor commutative, so any change of order shows.
struct Scramble {
  static auto merge(auto a, auto b) { return (a ^ (a >> 7U)) * 0x9E3779B1U + b * 3U + 1U; }
};

}  // namespace

TEST_CASE("the known sums hold at every width, in both shapes") {
  test::for_each_width([]<int N>() {
    for (const Shape shape : shapes) {
      check_known_sums<float, N>({.shape = shape});
      // On a GPU, wider vectors of double are spread over work-items, and add no new kernel.
      if (shape == Shape::cpu || N <= 2 || N == 32) check_known_sums<double, N>({.shape = shape});
    }
  });
}

TEST_CASE("launch options do not change the known sums" * test::is_long) {
  for (const Shape shape : shapes) {
    for (const std::size_t work_items : {1U, 7U, 20000U}) {
      check_known_sums<float, 4>({.work_items = work_items, .shape = shape});
    }
    for (const std::size_t group_size : {1U, 12U, 1000000U}) {
      check_known_sums<float, 4>({.group_size = group_size, .shape = shape});
    }
    for (const unsigned unroll : {1U, 4U})
      check_known_sums<float, 4>({.unroll = unroll, .shape = shape});
  }
}

TEST_CASE("any size, offset and launch follows the order of a plain host loop" * test::is_long) {
  std::mt19937 random(1);
  std::vector<std::uint32_t> values(300000);
  for (auto& value : values) value = static_cast<std::uint32_t>(random());
  const Buffer buffer{values};
  for (int trial = 0; trial < 300; ++trial) {
    // Sizes of every magnitude, and often just beside a power of two.
    const std::size_t scale = std::size_t{1} << random() % (trial % 10 == 0 ? 19 : 15);
    const std::size_t count = trial % 2 == 0 ? 1 + random() % scale : scale + random() % 40;
    const std::size_t first = random() % 9;
    const Launch launch{.work_items = trial % 3 == 0 ? 1 + random() % 3000 : 0,
                        .shape = shapes[random() % 2]};
    CAPTURE(count);
    CAPTURE(launch.work_items);
    const std::vector part(&values[first], &values[first + count]);
    const auto expected = test::canonical(part, Scramble::merge<unsigned, unsigned>);
    const Reduce<std::uint32_t, auto_width, Scramble> reduce{Options{.launch = launch}};
    CHECK(reduce(buffer.slice(first, count)) == expected);
    CHECK(reduce(std::span(values).subspan(first, count)) == expected);
  }
}

TEST_CASE("odd sizes lose no element") {
  const std::vector<float> ones(65537, 1);
  test::for_each_width([&]<int N>() {
    for (const std::size_t count : {1U, 63U, 65U, 4095U, 4097U, 65537U}) {
      CHECK(Sum<float, N>{}(std::span(ones).first(count)) == static_cast<float>(count));
    }
  });
}

TEST_CASE("an empty input sums to +0, and -0 to -0") {
  test::for_each_width([]<int N>() {
    CHECK(test::bits(Sum<float, N>{}(std::vector<float>{})) == 0);
    for (const std::size_t count : {1U, 33U, 1000U}) {
      CHECK(test::bits(Sum<float, N>{}(std::vector(count, -0.0F))) == 0x80000000);
    }
  });
}

TEST_CASE("a NaN result is the one quiet NaN") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(test::bits(Sum<float>{}(std::vector{infinity, -infinity})) == 0x7FC00000);
  CHECK(test::bits(Sum<float>{}(std::vector{std::bit_cast<float>(0xFFC12345)})) == 0x7FC00000);
}
