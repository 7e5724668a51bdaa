// States too wide to be written out.
#include "support/test.hpp"

#include "support/teams.hpp"

using namespace clfold;

namespace {

/// Has many fields, which are not alike.
struct PowerSums {
  static auto start(const Value<std::uint32_t>& x) {
    std::array<Value<std::uint32_t>, 70> powers;
    powers[0] = x;
    for (std::size_t k = 1; k < powers.size(); ++k) powers.at(k) = powers.at(k - 1) * x;
    return powers;
  }
  static auto merge(auto a, const auto& b) {
    for (std::size_t k = 0; k < a.size(); ++k) a[k] = k % 2 == 0 ? a[k] + b[k] : a[k] ^ b[k];
    return a;
  }
};

template <std::size_t K>
constexpr auto ladder = [](auto x) {
  std::array<decltype(x), K> rungs;
  for (std::size_t k = 0; k < K; ++k) rungs.at(k) = max(x - static_cast<float>(k), 0);
  return rungs;
};

Statistics<float> rung_alone(std::span<const float> values, std::size_t k) {
  return Moments<float, 2>{}(values, [k](auto x) { return max(x - static_cast<float>(k), 0); });
}

using CpuShape = std::integral_constant<Shape, Shape::cpu>;
using GpuShape = std::integral_constant<Shape, Shape::gpu>;

template <class T, std::size_t K>
constexpr auto copies = [](auto i) {
  std::array<Value<T>, K> all;
  all.fill(cast<T>(i));
  return all;
};

}  // namespace

TEST_CASE_TEMPLATE("each of many outputs has the bits of its own reduction" * test::is_long, S,
                   CpuShape, GpuShape) {
  const std::vector<float> values = test::rough_values(7 * 3001);
  const auto all = Moments<float>{Options{.launch = {.shape = S::value}}}(values, ladder<23>);
  for (const std::size_t k : {0U, 11U, 22U}) {
    const Statistics<float> one = rung_alone(values, k);
    CHECK(test::bits(all.at(k).mean) == test::bits(one.mean));
    CHECK(test::bits(all.at(k).variance) == test::bits(one.variance));
  }
}

TEST_CASE_TEMPLATE("each of a row's many outputs has those bits too" * test::is_long, S, CpuShape,
                   GpuShape) {
  const std::vector<float> values = test::rough_values(7 * 3001);
  const Moments<float> moments{Options{.launch = {.shape = S::value}}};
  const auto by_row = moments.rows(values, 7, ladder<23>);
  for (const std::size_t k : {0U, 11U, 22U}) {
    CHECK(by_row.back().at(k).variance == rung_alone(std::span(values).last(7), k).variance);
  }
}

TEST_CASE("many outputs reach a buffer through a queue" * test::is_long) {
  const Sum<int> sum{Options{.launch = {.shape = Shape::gpu}}};
  const Buffer<int> out(device(), 70);
  const Queue queue;
  for (const int count : {9000, 9001}) {  // The second finds its program built.
    reduce_into(queue, out, sum, indices(count), copies<int, 70>).wait();
    CHECK(out.to_vector() == std::vector(70, count * (count - 1) / 2));
  }
}

TEST_CASE("a transform has a buffer for each of many outputs" * test::is_long) {
  const std::vector<float> values = test::rough_values(7 * 3001);
  const auto buffers = Transform<float>{}(values, ladder<70>);
  CHECK(buffers[69].to_vector().back() == std::max(values.back() - 69, 0.F));
}

TEST_CASE("an operation with many fields that are not alike") {
  std::array<std::uint32_t, 70> expected{};
  for (std::uint32_t i = 0; i < 5001; ++i) {
    std::uint32_t power = i;
    for (std::size_t k = 0; k < expected.size(); ++k, power *= i) {
      expected.at(k) = k % 2 == 0 ? expected.at(k) + power : expected.at(k) ^ power;
    }
  }
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    CHECK(Reduce<std::uint32_t, 2, PowerSums>{Options{.launch = {.shape = shape}}}(indices(5001)) ==
          expected);
  }
}

TEST_CASE("a cheap map with a huge state takes no more rows than its stack holds") {
  CHECK(Sum<double>{}(indices(100'001), copies<double, 600>).back() == 5'000'050'000.0);
}

TEST_CASE("a row with many outputs may have thousands of chunks") {
  constexpr std::uint64_t length = 3'000'001;
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Sum<std::uint64_t> sum{Options{.launch = {.shape = shape}}};
    const auto rows = sum.rows(indices(2 * length), length, copies<std::uint64_t, 17>);
    CHECK(rows.at(0).back() == length * (length - 1) / 2);
    CHECK(rows.at(1).front() == length * (3 * length - 1) / 2);
  }
}
