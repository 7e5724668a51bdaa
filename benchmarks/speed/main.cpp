// Runs the contests of the default device's kind.
#include <cmath>
#include <cstdio>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "../support/record.hpp"
#include "contest.hpp"

namespace speed {
namespace {

void hold(const Contest& contest, const clfold::Device& device) try {
  const Rivals rivals = contest.prepare(device);
  double ours = 0;
  double theirs = 0;
  compare(
      {contest.work, rivals.detail, contest.peer, contest.must, contest.goal, rivals.bytes},
      [&] { ours = rivals.ours(); }, rivals.peer ? Timed([&] { theirs = rivals.peer(); }) : Timed(),
      rivals.is_own_peer ? Threads::own : Threads::all);
  if (std::isnan(rivals.exact) || !rivals.peer || recording.warming != 0) return;
  std::fprintf(stderr, "%s: a relative error of %.1e, and %.1e for %s\n", contest.work.c_str(),
               std::fabs(ours / rivals.exact - 1), std::fabs(theirs / rivals.exact - 1),
               contest.peer.c_str());
} catch (const std::exception& error) {
  report_failure(contest.work, error.what());
}

std::vector<std::pair<std::string, Contest>>& entered() {
  static std::vector<std::pair<std::string, Contest>> contests;
  return contests;
}

void hold_all(const Arguments& /*arguments*/) {
  const clfold::Device device = clfold::device();
  std::fprintf(stderr, "%s\n", device.name().c_str());
  for (const auto& [section, contest] : entered()) {
    recording.section = section;
    if ((contest.device == "gpu") == device.is_gpu() && is_chosen(contest.work))
      hold(contest, device);
  }
}

}  // namespace

bool enter(const std::string& section, const std::vector<Contest>& contests) {
  for (const Contest& contest : contests) entered().emplace_back(section, contest);
  return true;
}

}  // namespace speed

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "", speed::hold_all, {{"--seconds", "0.36"}});
}
