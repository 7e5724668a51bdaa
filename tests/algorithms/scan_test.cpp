#include "support/test.hpp"

#include "support/arrangements.hpp"
#include "support/order.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::both_shapes;

namespace {

template <class T>
std::uint64_t bit_total(const Buffer<T>& prefixes) {
  std::uint64_t total = 0;
  for (const T prefix : prefixes.to_vector()) total += test::bits(prefix);
  return total;
}

/// The sums of the prefixes' bits for `order_data`, from an independent implementation in Python.
struct KnownScan {
  std::size_t count;
  std::uint64_t in_float;
  std::uint64_t in_double;
};
constexpr std::array<KnownScan, 8> known_scans{{{1, 0x2ef1bbc8, 0x3dde377900000000},
                                                {31, 0xf2d2bb4b6, 0x5da576961d47640d},
                                                {32, 0xf79ebddfe, 0x9f3d7bbf2713ae20},
                                                {33, 0xfc6ac072b, 0xe0d580e4d5b5d833},
                                                {1000, 0x18f64dc90c8, 0x6c9b8e731c4e8630},
                                                {4097, 0x54825a28716, 0xfcb44d8568468649},
                                                {65537, 0x9ae703806b36, 0xa871358e81dca7c9},
                                                {1000003, 0xa5b796b6e3cc5, 0x95714df96a717ee7}}};

const std::vector<float>& values() {
  static const std::vector<float> all = test::order_data<float>(1000003);
  return all;
}

/// The scans of the runs between `offsets`, side by side.
std::vector<float> scans_between(const std::vector<std::uint32_t>& offsets, bool exclusive) {
  std::vector<float> all;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    std::vector<float> own = test::canonical_scan(
        std::vector(values().begin() + offsets[i - 1], values().begin() + offsets[i]));
    if (exclusive) own.insert(own.begin(), 0);
    all.insert(all.end(), own.begin(), own.end() - (exclusive ? 1 : 0));
  }
  return all;
}

/// The composition of x -> a x + b, which does not commute.
struct Compose {
  static constexpr std::size_t inputs = 2;
  static auto merge(const auto& f, const auto& g) {
    return std::array{g[0] * f[0], g[0] * f[1] + g[1]};
  }
};

}  // namespace

TEST_CASE("a scan has the known bits at any width, in both shapes" * test::is_long) {
  const Buffer all{values()};
  const std::vector<double> doubles(values().begin(), values().end());
  for (const KnownScan& known : known_scans) {
    CAPTURE(known.count);
    const Buffer some = all.slice(0, known.count);
    for (const int width : {1, 2, 4, 8, 16, 32}) {
      CHECK(bit_total(Scan<float>{{.launch = {.width = width}}}(some)) == known.in_float);
    }
    CHECK(bit_total(Scan<float>{both_shapes[0]}(some)) == known.in_float);
    // Small tiles reach the third level of the look-back.
    for (const std::size_t group : {0U, 16U}) {
      const Scan<float> scan{{.launch = {.group_size = group, .shape = Shape::gpu}}};
      CHECK(bit_total(scan(some)) == known.in_float);
    }
    CHECK(bit_total(Scan<double>{}(std::span(doubles).first(known.count))) == known.in_double);
  }
}

TEST_CASE("tiles that never wait give the same bits, in place and exclusive too") {
  const std::vector<float> expected = scans_between({0, 1000003}, true);
  const std::uint32_t usual = detail::ScanJob::spin_limit;
  for (const std::uint32_t spin_limit : {usual, 0U}) {
    detail::ScanJob::spin_limit = spin_limit;
    for (const Launch launch : {Launch{.work_items = 8, .shape = Shape::cpu},
                                Launch{.group_size = 16, .shape = Shape::gpu}}) {
      const Buffer both{values()};
      Scan<float>{{.launch = launch}}.exclusive(both, both);
      CHECK(both.to_vector() == expected);
    }
  }
  detail::ScanJob::spin_limit = usual;
}

TEST_CASE("a scan keeps the earlier operand on the left") {
  std::vector<std::uint32_t> expected(70001);
  for (std::uint32_t i = 0, x = 0; i < expected.size(); ++i)
    expected[i] = x = (2 * i + 3) * x + i * i;
  for (const Options& options : both_shapes) {
    const auto [slopes, ends] = Scan<std::uint32_t, 4, Compose>{options}(
        indices(expected.size()), [](auto i) { return std::array{2 * i + 3, i * i}; });
    CHECK(ends.to_vector() == expected);
  }
}

TEST_CASE("each row and segment has the bits of its own scan") {
  const std::vector<std::uint32_t> offsets{0, 0, 1, 33, 97, 97, 5000, 205001, 205003, 205003};
  const std::span some(values().data(), offsets.back());
  for (const Options& options : both_shapes) {
    const Scan<float> scan{options};
    const Buffer both{some};
    scan.exclusive_segments(both, Buffer{offsets}, both);
    CHECK(both.to_vector() == scans_between(offsets, true));
  }
  CHECK(Scan<float>{}.rows(some.first(300), 100).to_vector() ==
        scans_between({0, 100, 200, 300}, false));
  CHECK_THROWS_NAMING(InvalidArgument, "from 0 to the source's size of 205003",
                      Scan<float>{}.segments(some, std::array{0, 5}));
}

TEST_CASE("an operation with a finish gives its results" * test::is_long) {
  const std::vector<float> v{3, 1, 4, 1, 5, 9};
  const auto best = Scan<float, 4, op::ArgMax>{}.rows(v, 3).to_vector();
  CHECK((best[1].index == 0 && best[3].value == 1 && best[5].index == 2));
  const auto moments = Scan<float, 4, op::Moments>{}(v).to_vector();
  CHECK((moments[1].mean == 2 && moments[1].variance == 2 && moments[5].count == 6));
  CHECK_THROWS_NAMING(InvalidArgument, "exclusive", Scan<float, 4, op::Max>{}.exclusive(v));
}

TEST_CASE("devices, pieces and uneven loops change no bit" * test::is_long) {
  if (!test::may_share_floats()) return;
  const Scan<float> shared{test::twins(3)};
  CHECK(shared(std::vector<float>(10, 1)).to_vector() ==
        std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  CHECK(shared(std::vector<float>(2, 1)).to_vector() == std::vector<float>{1, 2});
  CHECK(bit_total(shared(values())) == known_scans.back().in_float);

  // The steps that no sample takes make pieces small.
  const auto walk = [](auto& rng) {
    const auto x = test::uneven_walk(rng);
    return branch(
        x < 0, [&] { return loop(30000, x, [](auto, auto y) { return y * y; }); },
        [&] { return x; });
  };
  const auto source = samples(300'001, Threefry{1});
  std::vector<float> expected = test::canonical_scan(Transform<float>{}(source, walk).to_vector());
  expected.insert(expected.begin(), 0);
  expected.pop_back();
  Report report;
  CHECK(Scan<float>{{.report = &report}}.exclusive(source, walk).to_vector() == expected);
  CHECK(report.shares[0].elements == 300'001);
}

TEST_CASE("no elements give no prefixes, NaN is the usual one, and a bad output is refused") {
  CHECK(Scan<float>{}(std::vector<float>()).empty());
  const float infinity = std::numeric_limits<float>::infinity();
  CHECK(test::bits(Scan<float>{}(std::vector{infinity, -infinity}).to_vector()[1]) == 0x7FC00000);
  const Buffer<float> four(device(), 4);
  CHECK_THROWS_NAMING(InvalidArgument, "buffer of 4", Scan<float>{}(indices(5), four));
  CHECK_THROWS_NAMING(InvalidArgument, "overlaps",
                      Scan<float>{}(four.slice(0, 3), four.slice(1, 3)));
}

TEST_CASE("a scan in groups of two ends") {
  const Scan<float, 4> scan{{.launch = {.group_size = 2, .shape = Shape::gpu}}};
  CHECK(scan(std::vector<float>(4097, 1)).to_vector().back() == 4097);
}
