// Reductions of data that comes in chunks.
#include <complex>
#include <span>
#include <vector>

#include "support/arrangements.hpp"
#include "support/chunks.hpp"
#include "support/order.hpp"
#include "support/teams.hpp"
#include "support/test.hpp"

using namespace clfold;
using test::check_same;
using test::in_chunks;
using test::on_host;
using test::part;

namespace {

constexpr auto same = [](auto x) { return x; };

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

TEST_CASE("OpenCL text sees its chunk" * test::needs_driver) {
  const std::vector<float> values = test::rough_values(400'000);
  auto running = Sum<float>{}.accumulator();
  running.add(part(values, 0, 1001), opencl("x"));
  running.add(part(values, 1001, values.size() - 1001), opencl("x"));
  CHECK(running.result() == test::canonical(values));
}
