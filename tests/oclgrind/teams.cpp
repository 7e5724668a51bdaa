// The kernels in which work-items wait for each other inside a map, which PoCL does not get.
#include "support/order.hpp"
#include "support/test.hpp"

using namespace clfold;

namespace {
const Options as_gpu{.launch = {.shape = Shape::gpu}};
}  // namespace

TEST_CASE("teams exchange their states in local memory") {
  const Transform<float> transform{as_gpu};
  for (const int terms : {501, 520, 2305}) {
    const std::vector<float> data = test::order_data<float>(static_cast<std::size_t>(terms));
    const Table table(data);
    const auto sum = [&](auto /*i*/) {
      return Sum<float>::over(terms, [&](auto j) { return table[j]; });
    };
    const char* memory = terms < 512 ? "exchanged[32]" : "exchanged[256]";
    REQUIRE(transform.program(indices(2), sum).source.find(memory) != std::string::npos);
    const std::vector expected(2, test::canonical(data));
    CHECK(transform(indices(2), sum).to_vector() == expected);
    CHECK(
        transform.rows(indices(2), 1, [&](auto i, auto& row) { row.set(0, sum(i)); }).to_vector() ==
        expected);
  }
}

TEST_CASE("a team takes several elements that walk a table together") {
  const std::vector<float> data = test::order_data<float>(70);
  const Table table(data);
  const auto sum = [&](auto x) {
    return Sum<float>::over(70, [&](auto j) { return table[j] * x; });
  };
  const Transform<float> transform{as_gpu};
  const std::vector<float> factors = test::order_data<float>(131 * device().info().compute_units);
  REQUIRE(transform.program(factors, sum).source.find("own == 3") != std::string::npos);
  const std::vector<float> sums = transform(factors, sum).to_vector();
  for (std::size_t i = 0; i < factors.size(); ++i) {
    std::vector<float> terms = data;
    for (float& term : terms) term *= factors[i];
    REQUIRE(sums[i] == test::canonical(terms));
  }
  // Each element draws, branches and writes by itself, between the sums that they share.
  const auto chain = [&](auto& rng, auto& row) {
    loop(2, rng.uniform(), [&](auto step, auto x) {
      const auto is_low = x < 0.3F;
      const auto term = [&](auto j) { return select(is_low, table[j % 70], x) * x; };
      const auto next = Sum<float>::over(480, term) / 480;
      branch(is_low, [&] { row.set(step, next); });
      return abs(next) * rng.uniform();
    });
  };
  const auto chains = samples(factors.size(), Philox{1});
  CHECK(transform.rows(chains, 2, chain).to_vector() ==
        Transform<float>{device("host")}.rows(chains, 2, chain).to_vector());
}

TEST_CASE_TEMPLATE("a group gathers its rows and columns in local memory", T, float, double) {
  constexpr std::size_t count = 259;
  for (const std::size_t columns : {3U, 75U}) {
    const auto body = [](auto i, auto& row) {
      loop(row.size() - 1, [&](auto k) { row.set(k + 1, cast<T>(i * 100 + k)); });
      branch(i % 2 == 0, [&] { row.set(1, -1); });
      row.set(2, -2);
    };
    const std::vector<T> rows =
        Transform<T>{as_gpu}.rows(indices(count), columns, body).to_vector();
    const std::vector<T> others =
        Transform<T>{as_gpu}.columns(indices(count), columns, body).to_vector();
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const std::size_t i = at / columns;
      const std::size_t k = at % columns;
      REQUIRE(others[k * count + i] == rows[at]);
      REQUIRE(rows[at] == (k == 0                 ? 0
                           : k == 2               ? -2
                           : k == 1 && i % 2 == 0 ? -1
                                                  : static_cast<T>(i * 100 + k - 1)));
    }
  }
}
