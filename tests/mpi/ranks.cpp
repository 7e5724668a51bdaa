// Runs on every rank of mpirun. Each rank compares the cluster's result with its own device's.
#define DOCTEST_CONFIG_IMPLEMENT
#include <atomic>
#include <clfold/mpi.hpp>
#include <cstdio>
#include <stop_token>
#include <thread>

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::bits;
using test::ScriptedJob;

namespace {

std::uint64_t bytes_sent = 0;
int claimed_level = MPI_THREAD_FUNNELED;
std::atomic<int> calls_off_main = 0;

void count_call() {
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  if (is_main == 0) ++calls_off_main;
}

const mpi::Cluster& cluster() {
  static const mpi::Cluster world{MPI_COMM_WORLD};
  return world;
}

bool is_last() { return cluster().rank() == cluster().size() - 1; }

constexpr auto curve = [](auto x) { return 4 / (1 + (x * x)); };

/// This rank's piece of `whole`, for cuts that all ranks draw alike. Many pieces are tiny or empty.
std::span<const float> piece_of(const std::vector<float>& whole, std::mt19937& random) {
  std::vector<std::size_t> cuts{0, whole.size()};
  const std::size_t near = random() % (whole.size() + 1);
  for (int i = 1; i < cluster().size(); ++i) {
    const std::size_t cut =
        random() % 2 == 0 ? near + (random() % 3 * 7) : random() % (whole.size() + 1);
    cuts.push_back(std::min(random() % 5 == 0 ? cut / 32 * 32 : cut, whole.size()));
  }
  std::ranges::sort(cuts);
  const auto rank = static_cast<std::size_t>(cluster().rank());
  return std::span(whole).subspan(cuts[rank], cuts[rank + 1] - cuts[rank]);
}

}  // namespace

// MPI's profiling interface lets a program stand in front of any call.
// NOLINTNEXTLINE(readability-*)
extern "C" int MPI_Send(const void* data, int count, MPI_Datatype type, int to, int tag,
                        MPI_Comm comm) {
  bytes_sent += static_cast<std::uint64_t>(count);
  return PMPI_Send(data, count, type, to, tag, comm);
}

// NOLINTBEGIN(readability-*)
extern "C" int MPI_Query_thread(int* level) {
  *level = claimed_level;
  return MPI_SUCCESS;
}
extern "C" int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* copy) {
  count_call();
  return PMPI_Comm_dup(comm, copy);
}
extern "C" int MPI_Comm_free(MPI_Comm* comm) {
  count_call();
  return PMPI_Comm_free(comm);
}
extern "C" int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  count_call();
  return PMPI_Ibarrier(comm, request);
}
// NOLINTEND(readability-*)

TEST_CASE("an intercommunicator is refused") {
  if (cluster().size() == 1) return;
  const int side = cluster().rank() % 2;
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, side, 0, &group);
  MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, 1 - side, 0, &between);
  CHECK_THROWS_NAMING(InvalidArgument, "intercommunicator", mpi::Cluster{between});
  MPI_Comm_free(&between);
  MPI_Comm_free(&group);
}

TEST_CASE("a thread level that is too low is refused, and no other thread calls MPI") {
  claimed_level = MPI_THREAD_SINGLE;
  CHECK_THROWS_NAMING(InvalidArgument, "MPI_THREAD_FUNNELED", mpi::Cluster{MPI_COMM_WORLD});
  claimed_level = MPI_THREAD_FUNNELED;
  std::jthread([made = mpi::Cluster{MPI_COMM_WORLD}]() mutable {
    const mpi::Cluster last = std::move(made);
    const std::vector<int> piece(3);
    CHECK_THROWS_NAMING(InvalidArgument, "SERIALIZED", mpi::Cluster{MPI_COMM_WORLD});
    CHECK_THROWS_NAMING(InvalidArgument, "SERIALIZED", Sum<float>{last}(indices(5)));
    CHECK_THROWS_NAMING(InvalidArgument, "SERIALIZED", last.spread(piece));
    CHECK_THROWS_NAMING(InvalidArgument, "SERIALIZED", last.together([] {}));
    // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    CHECK_THROWS_NAMING(InvalidArgument, "moved from", made.rank());
  }).join();
  CHECK(calls_off_main == 0);
}

TEST_CASE("calls from several threads take turns" * test::needs_driver) {
  claimed_level = MPI_THREAD_SERIALIZED;
  const Queue queue({.out_of_order = true});
  const Sum<float> sum{cluster()};
  const std::vector sums{reduce_async(queue, sum, indices(100)),
                         reduce_async(queue, sum, indices(100)),
                         reduce_async(queue, sum, indices(100))};
  for (const auto& future : sums) CHECK(future.get() == 4950);
  claimed_level = MPI_THREAD_FUNNELED;
  calls_off_main = 0;
}

TEST_CASE("a generated source gives the bits of one device") {
  for (const int count : {0, 1, 2, 33, 100, 4097, 1'000'003, 90'000'001}) {
    CAPTURE(count);
    const auto grid = midpoints(0.0, 1.0, count);
    CHECK(bits(Sum<float>{cluster()}(grid, curve)) == bits(Sum<float>{}(grid, curve)));
  }
}

TEST_CASE("every rank does a part, and the parts make the whole") {
  Report report;
  const ScriptedJob job(100'001);
  CHECK(test::execute(cluster(), {.report = &report}, job) ==
        ScriptedJob::expected({0, job.count}));
  std::uint64_t elements = report.shares.at(0).elements;
  CHECK(elements > 0);
  MPI_Allreduce(MPI_IN_PLACE, &elements, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  CHECK(elements == job.count);
}

TEST_CASE("an array in uneven pieces gives the bits of the whole array") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const std::vector<float> whole = test::rough_values(random() % (trial % 2 == 0 ? 100 : 20'000));
    const auto piece = piece_of(whole, random);
    const float expected = Sum<float>{}(whole);
    CHECK(bits(Sum<float>{cluster()}(cluster().spread(piece))) == bits(expected));
    const Buffer<float> buffer{cluster().device(), piece};
    CHECK(bits(Sum<float>{cluster()}(cluster().spread(buffer))) == bits(expected));
  }
}

TEST_CASE("a tally counts each element once, and lines have the bits of one device") {
  const auto by_index = [](auto i, auto& tally) { tally.add(i % 3, i / 3); };
  const Tallied<double> found = Tally<double>{cluster()}(indices(3'000'000), 2, by_index);
  CHECK(found.sums == std::vector<double>(2, 999'999 * 500'000.0));
  CHECK(found.outside == 1'000'000);

  const std::vector<float> values = test::rough_values(200'000);
  const std::array offsets{0, 0, 5, 1000, 200'000};
  CHECK(Sum<float>{cluster()}.segments(values, offsets) == Sum<float>{}.segments(values, offsets));
  CHECK(Sum<float>{cluster()}.columns(values, 5) == Sum<float>{}.columns(values, 5));
}

TEST_CASE("quantiles and the top k of a spread array are those of the whole") {
  std::mt19937 random(9);
  std::vector<float> whole = test::rough_values(40'001);
  const auto source = cluster().spread(piece_of(whole, random));
  const float median = Quantiles<float>{cluster()}(source, {0.5})[0];
  const auto best = TopK<float>{cluster()}(source, 3);
  CHECK(best[0].index == std::ranges::max_element(whole) - whole.begin());
  std::ranges::sort(whole);
  CHECK(median == whole[20'000]);
  CHECK(best[2].value == whole[39'998]);
}

TEST_CASE("a fit and a weighted shortfall of a spread array are those of the whole") {
  std::mt19937 random(11);
  const Options on_host{.place = Place::host};
  const auto observed = [](auto x) { return std::tuple{std::tuple{1, x}, abs(x), x != 0}; };
  const auto weighted = [](auto x) { return std::tuple{x, abs(x)}; };
  for (const std::size_t count : {70U, 700U, 9'001U}) {
    const std::vector<float> whole = test::rough_values(count);
    const auto source = cluster().spread(piece_of(whole, random));
    CHECK(LeastSquares<double>{cluster()}(source, observed).coefficients ==
          LeastSquares<double>{on_host}(whole, observed).coefficients);
    CHECK(
        Quantiles<float>{cluster(), on_host}.weighted_tail_means(source, weighted, {0.3})[0].mean ==
        Quantiles<float>{on_host}.weighted_tail_means(whole, weighted, {0.3})[0].mean);
  }
}

TEST_CASE("a gradient over a spread array, in either mode, is that of the whole") {
  std::mt19937 random(10);
  const std::vector<float> whole = test::rough_values(1001);
  const auto source = cluster().spread(piece_of(whole, random));
  const auto map = [](auto x, auto p) { return p[0] * x; };
  const Sum<float> sum{cluster()};
  CHECK(sum.gradient(source, std::vector(1, 1.F), map).gradient[0] == Sum<float>{}(whole));
  CHECK(sum.gradient(source, std::vector(99, 1.F), map).gradient[0] == ExactSum<float>{}(whole));
}

TEST_CASE("jump terms are those of one process, also where a pilot leaves the map's domain") {
  std::mt19937 random(11);
  std::vector<float> whole(20'000);
  for (float& x : whole) x = static_cast<float>(random() % 10'000) / 10'000;
  const auto map = [](auto x, auto p) {
    return Table(std::vector{0.F, 1.F, 1.F})[cast<int>(floor(x + p[0]))] + p[0] / 100;
  };
  const std::array shift{0.3F};
  const auto found = MonteCarlo<float, 2>{cluster()}.gradient(
      cluster().spread(piece_of(whole, random)), shift, map);
  const auto alone = MonteCarlo<float, 2>{}.gradient(whole, shift, map);
  CHECK(found.gradient[0].mean == alone.gradient[0].mean);
  CHECK(std::fabs(found.gradient[0].mean - 1.01) < 4 * found.gradient[0].standard_error);
}

TEST_CASE("a spread array has the whole array's indices, and is read at each call") {
  std::mt19937 random(8);
  std::vector<float> whole(1000, 1);
  const auto source = cluster().spread(piece_of(whole, random));
  for (std::size_t least = 0; least < whole.size(); least += 13) {
    whole[least] = -static_cast<float>(least);
    CHECK(ArgMin<float>{cluster()}(source).index == least);
  }
  if (cluster().size() > 1) CHECK_THROWS_NAMING(InvalidArgument, "spread", Sum<float>{}(source));
}

TEST_CASE("an asynchronous call keeps its piece, and needs MPI's leave to use a thread" *
          test::needs_driver) {
  std::vector<float> mine(40, 1);
  const auto kept = detail::own(cluster().spread(mine));
  std::ranges::fill(mine, 0.F);
  CHECK(Sum<float>{cluster()}(kept) == static_cast<float>(40 * cluster().size()));
  CHECK_THROWS_NAMING(InvalidArgument, "MPI_THREAD_SERIALIZED",
                      reduce_async(Queue(), Sum<float>{cluster()}, indices(5)).get());
}

TEST_CASE("a run to a tolerance stops at the count of one device") {
  const auto source = samples(1U << 30U, Philox{3});
  const auto payoff = [](auto& rng) { return rng.uniform(); };
  const auto alone = MonteCarlo<float>{}(source, payoff, {.absolute = 1e-3});
  const auto shared = MonteCarlo<float>{cluster()}(source, payoff, {.absolute = 1e-3});
  CHECK(shared.count == alone.count);
  CHECK(bits(shared.mean) == bits(alone.mean));
  if (cluster().size() == 1) return;
  CHECK_THROWS_NAMING(
      InvalidArgument, "disagree",
      MonteCarlo<float>{cluster()}(source, payoff, {.absolute = is_last() ? 1e-2 : 1e-3}));
}

TEST_CASE("traffic grows with the logarithm of the size") {
  const auto traffic = [](std::uint64_t count) {
    bytes_sent = 0;
    Sum<float>{cluster()}(midpoints(0.0, 1.0, count), curve);
    return bytes_sent;
  };
  // A subtree is 152 bytes. There are at most 2 of each size in each of at most 8 rounds.
  CHECK(traffic(500'000'003) <= 152 * 2 * 24 * 8);
  CHECK((traffic(1000) > 0) == (cluster().rank() > 0));
}

TEST_CASE("ranks that disagree all throw, and the cluster works afterwards") {
  if (cluster().size() == 1) return;
  const Sum<float> sum{cluster()};
  const auto grid = midpoints(0.0, 1.0, 1000);
  CHECK_THROWS_NAMING(InvalidArgument, "disagree",
                      sum(midpoints(0.0, 1.0, is_last() ? 999 : 1000), curve));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree",
                      sum(midpoints(0.0, 1.0, is_last() ? 0 : 1000), curve));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree",
                      sum(grid, [](auto x) { return x * cluster().rank(); }));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree",
                      is_last() ? sum(grid) : Max<float>{cluster()}(grid));
  CHECK_THROWS_NAMING(InvalidArgument, "spread", sum(std::vector<float>(64, is_last() ? 1 : 2)));
  const std::array pieces{cluster().spread(std::vector<float>(64, 1)),
                          cluster().spread(std::vector<float>(64, 2))};
  CHECK_THROWS_NAMING(InvalidArgument, "disagree", sum(pieces.at(is_last() ? 1 : 0)));
  CHECK(sum(std::vector<float>(1000, 1)) == 1000);
}

TEST_CASE("arguments that act only on the host must agree too") {
  if (cluster().size() == 1) return;
  const double own = is_last() ? 0.5 : 0.5000001;
  const auto source = samples(1000, Philox{3});
  const auto twice = [](auto& rng) { return std::array{rng.uniform(), rng.uniform()}; };
  const MonteCarlo<float> run{cluster()};
  CHECK_THROWS_NAMING(InvalidArgument, "disagree", run.controlled(source, twice, own));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree", run(source, {.absolute = own}));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree",
                      run(source, {.absolute = 1}, LeastCount{is_last() ? 1U : 2U}));
  const Quantiles<float> quantiles{cluster()};
  CHECK_THROWS_NAMING(InvalidArgument, "disagree", quantiles(source, {own}));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree", quantiles.tail_means(source, {own}));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree", quantiles.intervals(source, {0.5}, own));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree",
                      TopK<float>{cluster()}(source, is_last() ? 3 : 4));
  CHECK_THROWS_NAMING(InvalidArgument, "disagree",
                      Integrate<float>{cluster()}(curve, 0, 1, {.absolute = own}));
  CHECK(run.controlled(source, twice, 0.5).mean ==
        MonteCarlo<float>{}.controlled(source, twice, 0.5).mean);
}

TEST_CASE("a signed sum that does not fit throws on all ranks") {
  const Sum<int> sum{cluster()};
  CHECK_THROWS_NAMING(InvalidArgument, "4999950000 does not fit", sum(indices(100'000)));
  CHECK(sum(indices(1000)) == 499'500);
}

TEST_CASE("a failure on one rank ends the others' endless work") {
  ScriptedJob job(std::uint64_t{1} << 50U);
  job.on_launch = [fails = is_last()](const Device&) {
    if (fails) throw DeviceError("the card fell out");
    test::pause(1);
  };
  CHECK_THROWS_NAMING(DeviceError, "the card fell out", test::execute(cluster(), {}, job));

  job.on_launch = [](const Device&) { test::pause(1); };
  const std::stop_source stop;
  if (is_last()) stop.request_stop();
  CHECK_THROWS_NAMING(Cancelled, "cancelled",
                      test::execute(cluster(), {.stop = stop.get_token()}, job));
}

TEST_CASE("a map or tolerance that is bad on one rank throws on all") {
  const int divisor = is_last() ? 0 : 1;
  CHECK_THROWS_NAMING(InvalidArgument, "divided by zero",
                      Sum<int>{cluster()}(indices(9), [=](auto i) { return i % divisor; }));
  CHECK_THROWS_NAMING(InvalidArgument, "negative",
                      MonteCarlo<float>{cluster()}(indices(9), curve, {.absolute = divisor - 1.0}));
  CHECK_THROWS_NAMING(InvalidArgument, "empty", Min<float>{cluster()}(indices(0)));
}

TEST_CASE("an error outside a reducer reaches all ranks") {
  CHECK_THROWS_NAMING(InvalidArgument, "no such card",
                      mpi::Cluster{MPI_COMM_WORLD, is_last() ? "no such card" : "all"});
  CHECK_THROWS_NAMING(InvalidArgument, "must be from 0", cluster().together([] {
    Sum<float>{cluster()}(midpoints(0.0, 1.0, is_last() ? -1 : 1000), curve);
  }));
  CHECK_THROWS_NAMING(InvalidArgument, "communicator", mpi::Cluster{MPI_COMM_NULL});
}

TEST_CASE("ranks that fail in different ways throw the same class") {
  const auto body = [] {
    if (cluster().rank() == 0) throw InvalidArgument("the first");
    throw DeviceError("another");
  };
  CHECK_THROWS_NAMING(InvalidArgument, cluster().rank() == 0 ? "the first" : "another",
                      cluster().together(body));
}

TEST_CASE("ranks on one node share out its devices") {
  const std::vector<Device> node = test::twins(4);
  const mpi::Cluster dealt{MPI_COMM_WORLD, node};
  std::array<int, 4> users{};
  for (std::size_t i = 0; i < node.size(); ++i)
    users[i] = static_cast<int>(std::ranges::count(dealt.devices(), node[i]));
  MPI_Allreduce(MPI_IN_PLACE, users.data(), 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(users == std::array{dealt.size() == 5 ? 2 : 1, 1, 1, 1});
}

TEST_CASE("a checkpoint moves from one device to the ranks, and back") {
  const test::Scratch scratch;  // Only rank 0's is used.
  const std::string path = scratch.path("job");
  ScriptedJob job(300'001);
  job.map.cost = 1e4;  // Makes the rounds short.
  const auto cancelled_run = [&](const Target& target, int launches) {
    const std::stop_source stop;
    // The host's threads take 32 elements at a time, and a device 256.
    launches *= device().is_host() ? 8 : 1;
    job.on_launch = [stop, left = std::make_shared<std::atomic<int>>(launches)](const Device&) {
      if (--*left < 0) stop.request_stop();
      if (*left < 0) test::pause(5);
    };
    CHECK_THROWS_AS(test::execute(target, {.stop = stop.get_token(), .checkpoint = path}, job),
                    Cancelled);
    job.on_launch = {};
  };
  cancelled_run(device(), 10);
  cancelled_run(cluster(), 500 / cluster().size());
  Report report;
  CHECK(test::execute(device(), {.report = &report, .checkpoint = path}, job) ==
        ScriptedJob::expected({0, job.count}));
  if (cluster().rank() == 0) CHECK(report.resumed > 20 * 256);
  CHECK_THROWS_NAMING(InvalidArgument, "cannot write",
                      test::execute(cluster(), {.checkpoint = scratch.path("no/folder")}, job));
}

int main(int argc, char** argv) {
  int threading = 0;
  // The library is told `claimed_level`.
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
  const bool may_share = device().keeps_promise<float>();
  if (!may_share) std::puts("skipped: the device does not keep the promise in float");
  const int status = may_share ? doctest::Context(argc, argv).run() : 77;
  MPI_Finalize();
  return status;
}
