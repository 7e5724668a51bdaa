#include "support/test.hpp"

#include <atomic>
#include <cfenv>
#include <stdexcept>
#include <thread>

#include "clfold/core/team.hpp"
#include "support/scratch.hpp"

using namespace clfold;
using detail::Team;
using detail::TeamPlan;

namespace {

/// Whether each piece was computed once, and no member was at two at a time.
bool computes_each_once(std::size_t pieces, const TeamPlan& plan) {
  std::vector<int> counts(pieces);
  std::vector<std::atomic<int>> at_work(plan.members);
  std::atomic<bool> overlapped = false;
  Team::shared().run(pieces, plan, [&](std::size_t piece, unsigned member) {
    if (at_work.at(member)++ != 0) overlapped = true;
    ++counts[piece];
    --at_work[member];
  });
  return !overlapped && counts == std::vector(pieces, 1);
}

}  // namespace

TEST_CASE("each piece is computed once, in brief and in long work, from many callers at once") {
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers;
  callers.reserve(5);
  for (unsigned seed = 0; seed < 5; ++seed) {
    callers.emplace_back([&wrong, seed] {
      std::mt19937 random(seed);
      for (int round = 0; round < 2000; ++round) {
        const TeamPlan plan{.members = 1 + static_cast<unsigned>(random() % 9),
                            .seconds = random() % 2 == 0 ? 1e-5 : 1};
        if (!computes_each_once(random() % 40, plan)) ++wrong;
        // The helpers then fall asleep.
        if (round % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

TEST_CASE("a helper takes part in long work") {
  if (Team::shared().size() < 2) {
    test::skip("there is one core");
    return;
  }
  std::atomic<int> arrived = 0;
  Team::shared().run(2, {.members = 2, .seconds = 1}, [&](std::size_t, unsigned) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  CHECK(arrived == 2);
}

TEST_CASE("the error of the first piece that fails is the one that is thrown") {
  for (const double seconds : {1e-5, 1.0}) {
    CHECK_THROWS_NAMING(std::runtime_error, "piece 17.",
                        Team::shared().run(64, {4, seconds}, [](std::size_t piece, unsigned) {
                          if (piece < 17) return;
                          throw std::runtime_error("piece " + std::to_string(piece) + ".");
                        }));
  }
}

TEST_CASE("pieces round to the nearest, and the caller gets its own mode back") {
  std::atomic<int> others = 0;
  std::fesetround(FE_UPWARD);
  Team::shared().run(8, {4, 1}, [&](std::size_t, unsigned) {
    if (std::fegetround() != FE_TONEAREST) ++others;
  });
  const int after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(others == 0);
  CHECK(after == FE_UPWARD);
}

TEST_CASE("a caller whose stack is too small leaves all pieces to helpers") {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> elsewhere = 0;
  Team::shared().run(3, {.stack_bytes = detail::stack_room() + 1}, [&](std::size_t, unsigned) {
    if (std::this_thread::get_id() != caller && detail::stack_room() > 15'000'000) ++elsewhere;
  });
  CHECK(elsewhere == 3);
}

TEST_CASE("the least quota of the groups above a process limits its threads") {
  const test::Scratch root;
  const auto cores = [&](const char* groups) { return detail::quota_of(groups, root.path("")); };
  root.write("cpu.max", "max 100000\n");
  root.write("pod/cpu.max", "250000 100000\n");
  root.write("pod/job/cpu.max", "800000 100000\n");
  root.write("cpu/old/cpu.cfs_quota_us", "50000\n");
  root.write("cpu/old/cpu.cfs_period_us", "100000\n");
  CHECK(cores("0::/pod/job\n") == 3);
  CHECK(cores("0::/\n") == detail::most_threads);
  CHECK(cores("5:cpuset:/pod\n4:cpu,cpuacct:/old\n") == 1);
  CHECK(cores("") == detail::most_threads);
}
