#include <complex>
#include <random>
#include <span>
#include <vector>

#include "support/arrangements.hpp"
#include "support/order.hpp"
#include "support/teams.hpp"
#include "support/test.hpp"

using namespace clfold;

namespace {

const Options on_host{.place = Place::host};
constexpr auto same = [](auto x) { return x; };

/// Calls `add(first, count)` for chunks of all scales up to `longest`, of which some are empty.
template <class Add>
void in_chunks(std::size_t total, std::size_t longest, unsigned seed, const Add& add) {
  std::mt19937 random(seed);
  for (std::size_t first = 0; first < total;) {
    const std::size_t scale = longest >> (random() % 2 == 0 ? 0 : random() % 20);
    const std::size_t count = std::min<std::size_t>(random() % (scale + 2), total - first);
    add(first, count);
    first += count;
  }
}

template <class T>
std::span<const T> part(const std::vector<T>& all, std::size_t first, std::size_t count) {
  return std::span(all).subspan(first, count);
}

template <class T>
void check_same(const Statistics<T>& a, const Statistics<T>& b) {
  CHECK(a.count == b.count);
  CHECK(test::bits(a.mean) == test::bits(b.mean));
  CHECK(test::bits(a.variance) == test::bits(b.variance));
}

void check_same(const Counts& a, const Counts& b) {
  CHECK(a.bins == b.bins);
  CHECK(a.edges == b.edges);
  CHECK(std::tie(a.below, a.above, a.nan) == std::tie(b.below, b.above, b.nan));
}

/// With and without a map, from the host and from a buffer, by turns.
void check_sum_in_chunks(const auto& sum, std::size_t total, std::size_t longest) {
  const std::vector<float> values = test::rough_values(total);
  const Buffer<float> buffer(sum.device(), values);
  const bool reads_buffer = sum.options().place != Place::host;
  auto running = sum.accumulator();
  unsigned turn = 0;
  in_chunks(total, longest, 1, [&](std::size_t first, std::size_t count) {
    if (++turn % 4 == 0 && reads_buffer) {
      running.add(buffer.slice(first, count));
    } else if (turn % 4 == 1) {
      running.add(part(values, first, count), same);
    } else {
      running.add(part(values, first, count));
    }
    if (turn % 7 != 0 || first + count == 0 || first > 300'000) return;
    const std::span so_far = part(values, 0, first + count);
    CHECK(running.result() == test::canonical(std::vector(so_far.begin(), so_far.end())));
  });
  CHECK(running.result() == test::canonical(values));
}

}  // namespace

TEST_CASE("a sum of chunks is in the canonical order whenever it is asked") {
  check_sum_in_chunks(Sum<float>{}, 3001, 70);
  check_sum_in_chunks(Sum<float>{}, 300'007, 20'000);
  check_sum_in_chunks(Sum<float>{}, 2'500'003, 900'000);
  check_sum_in_chunks(Sum<float>{on_host}, 700'001, 400'000);
  check_sum_in_chunks(Sum<float, 2>{test::both_shapes[1]}, 700'001, 400'000);
  if (test::may_share_floats()) check_sum_in_chunks(Sum<float>{test::twins(2)}, 700'001, 400'000);
}

TEST_CASE("elements may come one by one") {
  const std::vector<float> values = test::rough_values(270'000);
  auto running = Sum<float>{on_host}.accumulator();
  auto wider = Sum<double>{on_host}.accumulator();
  for (const float& value : values) {
    running.add(std::span(&value, 1));
    wider.add(std::span(&value, 1));
  }
  CHECK(wider.result() == test::canonical(std::vector<double>(values.begin(), values.end())));
  CHECK(running.result() == test::canonical(values));
}

TEST_CASE("an index counts from the first chunk, and the first of a tie wins") {
  for (const std::size_t at : {5U, 131'072U, 290'011U, 699'999U}) {
    std::vector<float> values(700'000, 1);
    values[at] = values.back() = -1;
    auto running = ArgMin<float>{}.accumulator();
    in_chunks(values.size(), 400'000, 2, [&](std::size_t first, std::size_t count) {
      running.add(part(values, first, count));
    });
    CHECK(running.result().index == at);
  }
}

TEST_CASE("a map sees the indices and samples of its chunk") {
  const std::vector<float> values = test::rough_values(500'000);
  const auto path = [](auto& rng) {
    return loop(2, 0.F, [&](auto /*step*/, auto at) { return at + rng.uniform(); });
  };
  auto looked_up = Sum<float>{}.accumulator();
  auto drawn = Sum<float>{on_host}.accumulator();
  in_chunks(values.size(), 400'000, 3, [&](std::size_t first, std::size_t count) {
    drawn.add(samples(first, first + count, Philox{7}), path);
    if (count == 0) return;
    const Table table(part(values, first, count));
    looked_up.add(indices(count), [&](auto i) { return table[i]; });
  });
  CHECK(looked_up.result() == test::canonical(values));
  CHECK(drawn.result() == Sum<float>{on_host}(samples(values.size(), Philox{7}), path));
}

TEST_CASE("chunks may be grids of indices") {
  constexpr std::int64_t columns = 701;
  const auto cell = [](auto i, auto j) { return (i * 7919 + j * j) % 1009; };
  auto sum = Sum<float>{}.accumulator();
  auto by_column = Tally<std::int64_t>{on_host}.accumulator(columns);
  std::vector<float> cells;
  std::vector<std::int64_t> column_sums(columns);
  std::int64_t first = 0;
  for (const std::int64_t rows : {3, 0, 600, 1, 200}) {
    sum.add(indices(rows, columns),
            [&](auto i, auto j) { return cast<float>(cell(i + first, j)) * 0.1F; });
    by_column.add(indices(rows, columns),
                  [&](auto i, auto j, auto& tally) { tally.add(j, cell(i + first, j)); });
    for (const std::int64_t end = first + rows; first < end; ++first) {
      for (std::int64_t j = 0; j < columns; ++j) {
        cells.push_back(static_cast<float>(cell(first, j)) * 0.1F);
        column_sums[static_cast<std::size_t>(j)] += cell(first, j);
      }
    }
  }
  CHECK(sum.result() == test::canonical(cells));
  CHECK(by_column.result().sums == column_sums);
}

TEST_CASE("teams share the sums inside a map on chunks of few elements") {
  const std::vector<float> terms = test::rough_values(3001);
  const Table table(terms);
  const auto scaled = [&](auto x) {
    return Sum<float>::over(terms.size(), [&](auto j) { return x * table[j]; });
  };
  const std::vector<float> values = test::rough_values(45);
  std::vector<float> sums;
  for (const float x : values) {
    std::vector<float> products = terms;
    for (float& product : products) product *= x;
    sums.push_back(test::canonical(products));
  }
  for (const Options& shape : test::both_shapes) {
    auto running = Sum<float>{shape}.accumulator();
    in_chunks(values.size(), 5, 8, [&](std::size_t first, std::size_t count) {
      running.add(part(values, first, count), scaled);
    });
    CHECK(running.result() == test::canonical(sums));
  }
}

TEST_CASE("a signed sum may overflow between chunks, but not in a result") {
  auto running = Sum<int>{on_host}.accumulator();
  running.add(std::vector(200'000, 2'000'000'000));
  CHECK_THROWS_NAMING(InvalidArgument, "400000000000000 does not fit", running.result());
  running.add(std::vector(200'000, -2'000'000'000));
  running.add(std::vector{7});
  CHECK(running.result() == 7);
}

TEST_CASE("moments whose squares overflow are mended as in one call") {
  std::vector<float> values = test::rough_values(300'000);
  for (const float outlier : {1.F, 1e21F, -3e38F}) {
    values[200'000] = outlier;
    values[200'032] = -outlier;
    auto moments = Moments<float>{}.accumulator();
    auto joint = Covariance<float>{on_host}.accumulator();
    in_chunks(values.size(), 250'000, 4, [&](std::size_t first, std::size_t count) {
      moments.add(part(values, first, count));
      joint.add(part(values, first, count), part(values, first, count));
    });
    const Statistics<float> whole = Moments<float>{on_host}(values);
    check_same(moments.result(), whole);
    check_same(joint.result().y, whole);
    CHECK(joint.result().correlation == Covariance<float>{on_host}(values, values).correlation);
    CHECK(std::isfinite(moments.result().mean));
    if (outlier == 1e21F) CHECK(moments.result().variance == doctest::Approx(2e42 / 299'999));
  }
}

TEST_CASE("a block of moments has the bits of a second pass that only a later chunk needs") {
  const auto both = [](auto x) { return std::array{x, x * 0.75F}; };
  // Squares underflow at the second scale, and overflow at the last.
  for (const float scale : {1.F, 1e-24F, 1e10F, 1e14F}) {
    std::vector<float> values = test::rough_values(200'000);
    for (float& value : values) value *= scale;
    std::fill_n(values.begin() + 65'536, 65'536, 0.F);
    for (const float outlier : {1e20F, 3e38F}) {
      values[199'000] = outlier;
      values[199'032] = -outlier;
      auto running = Moments<float>{on_host}.accumulator<2>();
      running.add(part(values, 0, 70'000), both);
      running.add(part(values, 70'000, 130'000), both);
      const auto whole = Moments<float>{on_host}(values, both);
      for (std::size_t k = 0; k < whole.size(); ++k) check_same(running.result()[k], whole[k]);
    }
  }
}

TEST_CASE("several outputs, several operations and complex values") {
  const std::vector<float> values = test::rough_values(70'000);
  const auto multiples = [](auto x) {
    std::array<Value<float>, 30> all;
    for (std::size_t k = 0; k < all.size(); ++k) all[k] = x * static_cast<float>(k + 1);
    return all;
  };
  auto many = Sum<float>{on_host}.accumulator<30>();
  auto waves = Sum<float>{on_host}.accumulator<std::complex<float>>();
  auto both = Reduce<float, auto_width, op::All<op::Max, op::Moments>>{on_host}.accumulator();
  in_chunks(values.size(), 20'000, 5, [&](std::size_t first, std::size_t count) {
    many.add(part(values, first, count), multiples);
    waves.add(part(values, first, count), [](auto x) { return ComplexValue{x, -x}; });
    both.add(part(values, first, count));
  });
  CHECK(many.result() == Sum<float>{on_host}(values, multiples));
  CHECK(waves.result() == std::complex(test::canonical(values), -test::canonical(values)));
  CHECK(std::get<0>(both.result()) == *std::max_element(values.begin(), values.end()));
  check_same(std::get<1>(both.result()), Moments<float>{on_host}(values));
}

TEST_CASE("a GPU's kernels take many outputs, and a reduction inside the map") {
  const std::vector<float> values = test::rough_values(20'000);
  const auto map = [](auto x) {
    std::array<Value<float>, 9> all;
    all[0] = Sum<float>::over(70, [&](auto j) { return x * cast<float>(j); });
    for (std::size_t k = 1; k < all.size(); ++k) all[k] = all[k - 1] + x;
    return all;
  };
  auto running = Sum<float>{test::both_shapes[1]}.accumulator<9>();
  running.add(part(values, 0, 77), map);
  running.add(part(values, 77, values.size() - 77), map);
  CHECK(running.result() == Sum<float>{on_host}(values, map));
}

TEST_CASE("an add that throws adds nothing") {
  std::vector<float> values = test::rough_values(1000);
  const Table table(test::rough_values(500'000));
  auto sum = Sum<float>{}.accumulator();
  auto counts = Histogram<float>{on_host}.accumulator({4, -1, 1});
  auto exact = ExactSum<float>{on_host}.accumulator();
  const auto feed = [&](auto& running) {
    running.add(values);
    // In a chunk's head, its whole blocks and its tail.
    for (const int faulty : {10, 300'000, 499'999}) {
      const auto read = [&](auto i) { return table[select(i == faulty, -1, i)]; };
      CHECK_THROWS_NAMING(InvalidArgument, "element " + std::to_string(faulty) + " reads index -1",
                          running.add(indices(500'000), read));
    }
    running.add(values);
    return running.result();
  };
  std::vector<float> twice = values;
  twice.insert(twice.end(), values.begin(), values.end());
  CHECK(feed(sum) == test::canonical(twice));
  CHECK(feed(exact) == 2 * ExactSum<float>{on_host}(values));
  check_same(feed(counts), Histogram<float>{on_host}(twice, {4, -1, 1}));
}

TEST_CASE("a stopped accumulator keeps its result, and a watched one tells of each chunk") {
  const std::stop_source stop;
  Report report;
  std::uint64_t told = 0;
  auto running = Sum<float>{{.progress = [&](const Progress& now) { told = now.done; },
                             .stop = stop.get_token(),
                             .report = &report,
                             .place = Place::host}}
                     .accumulator();
  running.add(std::vector(5, 1.F));
  running.add(std::vector(300'000, 1.F));
  CHECK(told == 300'000);
  CHECK(report.shares[0].elements == 300'000);
  stop.request_stop();
  CHECK_THROWS_AS(running.add(std::vector(5, 1.F)), Cancelled);
  CHECK(running.result() == 300'005);
}

TEST_CASE("a copy goes on by itself") {
  auto first = Sum<float>{on_host}.accumulator();
  first.add(std::vector{1.F}, same);
  auto second = first;
  first.add(std::vector{2.F}, same);
  second.add(std::vector{4.F}, same);
  CHECK(first.result() == 3);
  CHECK(second.result() == 5);
}

TEST_CASE("an empty accumulator answers as an empty call, and bad settings are refused at once") {
  CHECK(Product<float>{}.accumulator().result() == 1);
  CHECK(test::bits(ExactSum<float>{}.accumulator().result()) == 0);
  CHECK(Histogram<float>{}.accumulator({2, 0, 1}).result().bins == std::vector<std::uint64_t>(2));
  CHECK(Tally<int>{}.accumulator(3).result().sums == std::vector(3, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "empty", Moments<float>{}.accumulator().result());
  CHECK_THROWS_NAMING(InvalidArgument, "checkpoint", Sum<float>{{.checkpoint = "x"}}.accumulator());
  CHECK_THROWS_NAMING(InvalidArgument, "bins", Histogram<float>{}.accumulator({0, 0, 1}));
  CHECK_THROWS_NAMING(InvalidArgument, "keys", Tally<int>{}.accumulator(-1));
}

TEST_CASE("an exact sum is rounded once") {
  auto running = ExactSum<float>{on_host}.accumulator();
  running.add(std::vector(10'000, 1e30F));
  running.add(std::vector{1.5F});
  running.add(std::vector(10'000, 1e30F), [](auto x) { return -x; });
  CHECK(running.result() == 1.5F);
}

TEST_CASE("histograms of chunks") {
  std::vector<float> values = test::rough_values(150'000);
  values[77] = std::numeric_limits<float>::quiet_NaN();
  for (const Bins bins : {Bins{10, -50, 50}, Bins{20'000, -50, 50}}) {
    auto plain = Histogram<float>{}.accumulator(bins);
    auto mapped = Histogram<float>{on_host}.accumulator(bins);
    auto weighted = Histogram<float>{on_host}.weighted_accumulator(bins);
    in_chunks(values.size(), 30'000, 6, [&](std::size_t first, std::size_t count) {
      plain.add(part(values, first, count));
      mapped.add(part(values, first, count), same);
      weighted.add(part(values, first, count), part(values, first, count));
    });
    const auto whole = Histogram<float>{on_host}.weighted(zip(values, values), bins);
    check_same(plain.result(), whole);
    check_same(mapped.result(), whole);
    check_same(weighted.result(), whole);
    CHECK(weighted.result().sums == whole.sums);
    CHECK(weighted.result().squares == whole.squares);
  }
}

TEST_CASE("a histogram's integers stay exact, and do not mix with other numbers") {
  constexpr std::int64_t first = 1'700'000'000'000'000'000;
  auto running = Histogram<float>{on_host}.accumulator(Bins{4, 1.7e18, 1.7e18 + 4096}, Edges{0, 1});
  for (const std::int64_t start : {first, first + 2048})
    running.add(indices(2048), [&](auto i) { return std::pair{i + start, 0.5F}; });
  CHECK_THROWS_NAMING(InvalidArgument, "coordinate 0 is an integer in some chunks",
                      running.add(std::vector{1.F}, std::vector{1.F}));
  CHECK(running.result().bins == std::vector<std::uint64_t>(4, 1024));
}

TEST_CASE("tallies of chunks are exact, whatever the scale of each") {
  std::vector<float> values = test::rough_values(60'000);
  std::fill_n(values.begin(), 100, 0.F);
  for (std::size_t i = 30'000; i < 40'000; ++i) values[i] *= i % 2 == 0 ? 1e25F : 1e-25F;
  for (const int count : {7, 20'000}) {
    std::vector<int> keys(values.size());
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<int>(i * 31) % (count + 1);
    const Tallied<float> whole = Tally<float>{on_host}(zip(keys, values), count);
    for (const Options& options : {Options{}, on_host}) {
      auto running = Tally<float>{options}.accumulator(count);
      running.add(part(keys, 0, 100), part(values, 0, 100));
      in_chunks(values.size() - 100, 9000, 7, [&](std::size_t first, std::size_t size) {
        running.add(zip(part(keys, 100 + first, size), part(values, 100 + first, size)));
      });
      const Tallied<float> result = running.result();
      CHECK(result.sums == whole.sums);
      CHECK(result.counts == whole.counts);
      CHECK(result.outside == whole.outside);
    }
  }
}

TEST_CASE("short chunks of many keys fill several blocks, beside a long one, a fault and a copy") {
  constexpr std::uint32_t count = 5003;
  const auto key = [](auto i) { return i * 7919 % std::int64_t{count}; };
  for (const Options& options : {on_host, test::both_shapes[1]}) {
    auto tally = Tally<std::int16_t>{options}.accumulator(count);
    auto bins = Histogram<float>{options}.accumulator({count, 0, count});
    std::vector<std::uint64_t> counts(count);
    std::int64_t first = 0;
    const auto add = [&](auto& to_tally, auto& to_bins, std::int64_t size, std::int64_t faulty) {
      const auto checked = [&](auto i) { return key(i + first) + 0 / (i - faulty); };
      const auto body = [&](auto i, auto& sums) { sums.add(checked(i), -3); };
      if (faulty >= 0) {
        CHECK_THROWS_NAMING(InvalidArgument, "element 77 divides",
                            to_tally.add(indices(size), body));
        CHECK_THROWS_NAMING(InvalidArgument, "element 77 divides",
                            to_bins.add(indices(size), checked));
        return;
      }
      to_tally.add(indices(size), body);
      to_bins.add(indices(size), checked);
    };
    for (const std::int64_t size : {9, 80'001, 80'002, 80'003, 80'004, 5, 200'000, 1001}) {
      add(tally, bins, 80'000, 77);
      auto other_tally = tally;
      auto other_bins = bins;
      add(tally, bins, size, -1);
      add(other_tally, other_bins, 100, -1);
      for (const std::int64_t end = first + size; first < end; ++first)
        ++counts[static_cast<std::size_t>(key(first))];
      std::vector<std::int16_t> sums(count);
      for (std::size_t k = 0; k < count; ++k)
        sums[k] = static_cast<std::int16_t>(-3 * static_cast<int>(counts[k]));
      CHECK(tally.result().sums == sums);
      CHECK(tally.result().counts == counts);
      CHECK(bins.result().bins == counts);
    }
  }
}

TEST_CASE("a tally's chunks may add once, twice, or in loops of any length") {
  auto running = Tally<int>{on_host}.accumulator(3000);
  const auto once = [](auto x, auto& sums) { sums.add(0, x); };
  const auto twice = [](auto x, auto& sums) {
    sums.add(0, x);
    sums.add(1, x);
  };
  const auto repeats = [](auto x, auto& sums) {
    loop(x, 0, [&](auto /*step*/, auto same_state) {
      sums.add(2);
      return same_state;
    });
  };
  for (const int x : {3, 100'000, 4}) {
    running.add(std::vector{x}, once);
    running.add(std::vector{x}, twice);
    running.add(std::vector{x}, repeats);
  }
  const std::vector<int> sums = running.result().sums;
  CHECK(std::tuple(sums[0], sums[1], sums[2]) == std::tuple(200'014, 100'007, 100'007));
}

TEST_CASE("several running tallies, through an overflow and a fault") {
  auto running = Tally<int>{on_host}.accumulator({2, 1});
  const auto body = [](auto x, auto& by_sign, auto& tenths) {
    by_sign.add(cast<int>(x % 2 != 0), x);
    tenths.add(0, 10 / x);
  };
  running.add(std::vector{2'000'000'000, 2'000'000'000, 1}, body);
  CHECK_THROWS_NAMING(InvalidArgument, "does not fit", running.result());
  CHECK_THROWS_NAMING(InvalidArgument, "element 1 divides", running.add(std::vector{1, 0}, body));
  running.add(std::vector{-2'000'000'000, 5}, body);
  CHECK(running.result()[0].sums == std::vector{2'000'000'000, 6});
  CHECK(running.result()[1].sums == std::vector{12});
}

TEST_CASE("antithetic chunks of a tally are averaged, and do not mix with others") {
  auto running = Tally<float>{on_host}.accumulator(1);
  const auto body = [](auto& rng, auto& tally) { tally.add(0, rng.uniform()); };
  running.add(antithetic(samples(10, Philox{1})), body);
  running.add(antithetic(samples(10, 30, Philox{1})), body);
  CHECK_THROWS_NAMING(InvalidArgument, "antithetic", running.add(samples(3, Philox{1}), body));
  CHECK(running.result().sums[0] == doctest::Approx(15));
}

TEST_CASE("OpenCL text sees its chunk" * test::needs_driver) {
  const std::vector<float> values = test::rough_values(400'000);
  auto running = Sum<float>{}.accumulator();
  running.add(part(values, 0, 1001), opencl("x"));
  running.add(part(values, 1001, values.size() - 1001), opencl("x"));
  CHECK(running.result() == test::canonical(values));
}
