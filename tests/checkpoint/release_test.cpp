// What release 1.0 computed and saved still holds.
#include "support/test.hpp"

#include <map>

#include <clfold/ir/released_digest.hpp>

#include "release/jobs.hpp"
#include "support/scratch.hpp"

using namespace clfold;

namespace {

std::string pinned(const std::string& name) {
  return test::read_bytes(CLFOLD_TEST_DATA "/release-1.0/" + name);
}

std::map<std::string, std::string> pinned_results() {
  std::map<std::string, std::string> results;
  std::istringstream lines(pinned("results.txt"));
  for (std::string name; lines >> name;) std::getline(lines, results[name]);
  return results;
}

}  // namespace

TEST_CASE("each job of release 1.0 gives its bits, afresh and from its half-done checkpoint" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  const auto results = pinned_results();
  for (const release::Job& job : release::all_jobs()) {
    if (!job.right_in_release) continue;
    CAPTURE(job.name);
    CHECK(job.run({}, {.launch = release::quick}) == results.at(job.name));
    const std::string path = scratch.write(job.name, pinned(job.name + ".checkpoint"));
    Report report;
    const Options options{.launch = release::quick, .report = &report, .checkpoint = path};
    CHECK(job.run({}, options) == results.at(job.name));
    CHECK(report.resumed == (job.name == "tolerance" ? 6656 : 2560));
    // The file is now of the present format, and finished.
    CHECK(job.run({}, options) == results.at(job.name));
    CHECK(report.shares[0].elements == 0);
  }
}

TEST_CASE("a checkpoint that release 1.0 got wrong is refused, and left as it was") {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  const auto results = pinned_results();
  for (const release::Job& job : release::all_jobs()) {
    if (job.right_in_release) continue;
    CAPTURE(job.name);
    const std::string path = scratch.write(job.name, pinned(job.name + ".checkpoint"));
    CHECK_THROWS_NAMING(InvalidArgument, "holds wrong results: release 1.0",
                        job.run({}, {.launch = release::quick, .checkpoint = path}));
    CHECK(test::read_bytes(path) == pinned(job.name + ".checkpoint"));
    CHECK(job.run({}, {.launch = release::quick}) != results.at(job.name));
  }
}

TEST_CASE("a checkpoint is checked by computing it again only where an index may go below zero") {
  const auto fault = [](auto map) {
    return detail::released_fault(
        detail::make_fold<float>(op::Sum{}, 1, {}, indices(100), map).map);
  };
  CHECK(fault([](auto i) { return (99 - i) * 0.5; }) == nullptr);
  CHECK(fault([](auto i) { return (98 - i) * 0.5; }) != nullptr);
}
