// Regions whose lanes go different ways, private arrays, and the passes.
#include "support/test.hpp"

#include <clfold/ir/passes.hpp>
#include "support/interpret.hpp"

using namespace clfold;
using detail::Code;
using detail::Graph;
using detail::Variable;

namespace {

/// Follows Collatz's rule from `n`, with no thought for lanes that have arrived.
constexpr auto walk = [](const Value<std::uint32_t>& start) {
  Variable<std::uint32_t> n(start + 1);
  Variable<double> weight(0.0);
  Variable<bool> met_five(false);
  PrivateArray<std::uint32_t> visits(7, 0U);
  detail::while_any([&] { return n.get() != 1; },
                    [&] {
                      const auto now = n.get();
                      visits.set(now % 7, visits[now % 7] + 1);
                      met_five.set(met_five.get() | (now == 5));
                      n.set(now >> 1);
                      detail::when((now & 1) != 0, [&] {
                        n.set(3 * now + 1);
                        detail::when(weight.get() < 900, [&] {
                          loop(2, 0, [&](auto step, auto unused) {
                            weight.set(weight.get() + now);
                            visits.set(step, visits[step] + 100);
                            return unused;
                          });
                        });
                      });
                    });
  return weight.get() + cast<double>(met_five.get()) / 2 + visits[min(start % 9, 6)] * 0x1p20;
};

double walked(std::uint32_t start) {
  double weight = 0;
  bool met_five = false;
  std::array<std::uint32_t, 7> visits{};
  for (std::uint32_t n = start + 1; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) {
    ++visits.at(n % 7);
    met_five = met_five || n == 5;
    if (n % 2 == 0 || weight >= 900) continue;
    weight += 2.0 * n;
    visits[0] += 100;
    visits[1] += 100;
  }
  return weight + (met_five ? 0.5 : 0) + visits.at(std::min(start % 9, 6U)) * 0x1p20;
}

template <class... T, class Map>
void trace(Graph& graph, const Map& map) {
  const detail::Recorder recorder(&graph);
  detail::output(std::apply(map, detail::inputs<std::tuple<Value<T>...>>()));
}

std::vector<detail::Node> nodes_with(const Graph& graph, Code code) {
  std::vector<detail::Node> found;
  std::ranges::copy_if(graph.nodes, std::back_inserter(found),
                       [&](const detail::Node& node) { return node.code == code; });
  return found;
}

}  // namespace

TEST_CASE("a region changes nothing in the lanes that are not in it") {
  std::vector<std::uint32_t> starts(301);
  std::iota(starts.begin(), starts.end(), 0U);
  std::vector<double> expected;
  std::ranges::transform(starts, std::back_inserter(expected), walked);
  for (const int width : {1, 2, 8, 32}) {
    CAPTURE(width);
    const Options options{.launch = {.shape = width < 8 ? Shape::gpu : Shape::cpu, .width = width}};
    CHECK(Transform<double>{options}(starts, [](auto n) { return walk(n); }).to_vector() ==
          expected);
  }
  Graph graph;
  trace<std::uint32_t>(graph, walk);
  Graph optimised;
  detail::optimise(graph, 1, optimised);
  for (const std::uint32_t start : starts) {
    CHECK(replay(walk, start) == expected[start]);
    CHECK(test::interpret(graph, graph, {start})[0] == test::bits(expected[start]));
    CHECK(test::interpret(optimised, graph, {start})[0] == test::bits(expected[start]));
  }
}

TEST_CASE("only the lanes of a region write to a buffer") {
  const Buffer<std::uint32_t> out(device(), 64);
  Transform<int, 8>{}(indices(64), [&](auto i) {
    const auto at = cast<std::uint32_t>(i);
    detail::when(at % 3 == 0,
                 [&] { detail::scatter(detail::BufferAccess::array(out), at, at + 1); });
    return 0;
  });
  const std::vector<std::uint32_t> found = out.to_vector();
  for (std::uint32_t i = 0; i < 64; ++i) CHECK(found[i] == (i % 3 == 0 ? i + 1 : 0));
}

TEST_CASE("one variable for all lanes cannot change where only some are") {
  Graph graph;
  CHECK_THROWS_NAMING(Error, "only some", trace<float>(graph, [](auto x) {
                        Variable<int> shared(0, detail::Lanes::uniform);
                        detail::when(x > 0, [&] { shared.set(1); });
                        return shared.get();
                      }));
  Graph other;
  CHECK_THROWS_NAMING(Error, "only some", trace<float>(other, [](auto x) {
                        Variable<int> turns(0, detail::Lanes::uniform);
                        detail::while_any([&] { return turns.get() < x; },
                                          [&] { turns.set(turns.get() + 1); });
                        return turns.get();
                      }));
}

TEST_CASE(
    "the passes drop what is unused, share what is equal, and move what a loop leaves alone") {
  Graph graph;
  trace<float, float>(graph, [](auto x, auto y) {
    static_cast<void>(floor(x));
    Variable<float> rare(x);
    detail::when(x > y, [&] { rare.set(ceil(y) + exp(x * y)); });
    return loop(9, exp(x * y) + rare.get(), [&](auto /*step*/, auto sum) {
      return loop(3, sum,
                  [&](auto /*inner*/, auto s) { return s + sqrt(y) + abs(sum) + exp(x * y); });
    });
  });
  Graph optimised;
  detail::optimise(graph, 1, optimised);
  CHECK(nodes_with(graph, Code::floor).size() == 1);
  CHECK(nodes_with(optimised, Code::floor).empty());
  // The one in the branch is out of scope for the others.
  CHECK(nodes_with(graph, Code::call).size() == 3);
  CHECK(nodes_with(optimised, Code::call).size() == 2);
  CHECK(nodes_with(optimised, Code::sqrt).at(0).scope == detail::no_node);
  CHECK(optimised[nodes_with(optimised, Code::ceil).at(0).scope].code == Code::begin_if);
  const detail::Node& outer = optimised[nodes_with(optimised, Code::fabs).at(0).scope];
  CHECK((outer.code == Code::begin_loop && outer.scope == detail::no_node));
  for (const float x : {0.5F, 3.F}) {
    const std::vector inputs{test::bits(x), test::bits(2.F)};
    CHECK(test::interpret(optimised, graph, inputs) == test::interpret(graph, graph, inputs));
  }
}

TEST_CASE("the interpreter reads host arrays, and takes the host's functions for the driver's") {
  const Table table(std::vector{10, 20, 40});
  const std::vector<std::int16_t> places{2, 0, 1};
  const auto look_up = [&](auto k) { return table[k]; };
  const auto as_it_is = [](const auto& x, const detail::Position&) { return x; };
  Graph graph;
  detail::record_map<int>(graph, detail::as_source(places), look_up, as_it_is);
  CHECK(test::interpret(graph, graph, {}, 0)[0] == 40);
  CHECK(test::interpret(graph, graph, {}, 1)[0] == 10);
  CHECK(test::interpret(graph, graph, {}, 2)[0] == 20);

  Graph loose;
  trace<float>(loose, [](auto x) { return fast::exp(x); });
  CHECK(test::interpret(loose, loose, {0})[0] == detail::to_bits(1.0F));
}
