// What earlier releases computed and saved still holds.
#include "support/test.hpp"

#include <iterator>
#include <map>
#include <optional>
#include <set>

#include <clfold/checkpoint/format.hpp>

#include "release/jobs.hpp"
#include "release/jobs_1_1.hpp"
#include "release/upgraded.hpp"
#include "support/older_files.hpp"
#include "support/scratch.hpp"

using namespace clfold;

namespace {

using Names = std::set<std::string>;

/// The jobs whose saved work is computed again, since they are now traced differently or use a
/// corrected rule. All others resume at once.
// clang-format off
const Names computed_again{
    // Release 1.0
    "antithetic-loop",
    "differences",
    "guarded-difference",
    "histogram",
    "histogram-normal",
    "index-hashes",
    "integers",
    "sequential",
    "sobol-loop",
    "table",
    "text-body",
    "tolerance",
    // Release 1.1
    "counts-and-vectors-double",
    "counts-and-vectors-float",
    "signed-sum",
    "tally",
    "tally-estimate",
    "vegas",
};
// clang-format on

/// The integrals that are now cross-checked, so that they take more evaluations for the same bits.
const Names cross_checked{"integral", "integral-breaks", "integral-family", "integral-outputs"};

/// The rules of derivatives have been corrected, so all jobs that have one are computed again.
bool has_derivatives(const std::string& job) {
  return job.starts_with("slopes") || job.starts_with("forward") || job.starts_with("reverse");
}

/// The jobs that the default suite runs.
const Names cheap{"pi", "histogram", "signed-sum", "tally", "integral"};

std::string pinned(const std::string& version, const std::string& name) {
  return test::read_bytes(CLFOLD_TEST_DATA "/release-" + version + "/" + name);
}

std::map<std::string, std::string> results_in(const std::string& version, const char* file) {
  std::map<std::string, std::string> results;
  std::istringstream lines(pinned(version, file));
  for (std::string name; lines >> name;) std::getline(lines, results[name]);
  return results;
}

std::string pinned_result(const std::string& version, const std::string& job) {
  return results_in(version, "results.txt").at(job);
}

/// Each integral is written as its value, error, evaluations and verdict.
void check_only_evaluations_grew(const std::string& fresh, const std::string& earlier) {
  const auto words_of = [](const std::string& text) {
    std::istringstream stream(text);
    return std::vector<std::string>(std::istream_iterator<std::string>(stream), {});
  };
  const auto now = words_of(fresh);
  const auto then = words_of(earlier);
  REQUIRE(now.size() == then.size());
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (i % 4 == 2) {
      CHECK(std::stoull(now[i]) > std::stoull(then[i]));
    } else {
      CHECK(now[i] == then[i]);
    }
  }
}

bool has_all_passes(const std::string& file, const std::string& earlier_file) {
  const detail::SavedWork earlier = detail::CheckpointFormat::decode(earlier_file, "");
  return std::ranges::all_of(earlier.passes, [&](const detail::SavedWork::Pass& pass) {
    return file.find("pass " + detail::hexadecimal(pass.digest, 16)) != std::string::npos;
  });
}

void check_resumes(const std::string& version, const release::Job& job) {
  CAPTURE(version);
  CAPTURE(job.name);
  Report report;
  const std::string fresh = job.run({}, {.launch = release::quick, .report = &report});
  const std::uint64_t elements = report.shares[0].elements;
  // A few jobs meet ties, or slopes that used to leave the range.
  const auto corrected = results_in("1.1", "corrected.txt");
  const bool is_corrected = corrected.contains(job.name);
  if (cross_checked.contains(job.name)) {
    check_only_evaluations_grew(fresh, pinned_result(version, job.name));
  } else {
    CHECK(fresh == (is_corrected ? corrected.at(job.name) : pinned_result(version, job.name)));
  }

  const test::Scratch scratch;
  const std::string saved = pinned(version, job.name + ".checkpoint");
  const std::string path = scratch.write(job.name, saved);
  std::optional<std::uint64_t> start;  // Progress stays at 0 while saved work is computed again.
  const Options options{
      .launch = release::quick,
      .progress = [&](const Progress& progress) { start = start.value_or(progress.done); },
      .report = &report,
      .checkpoint = path};
  // This fails if bits have changed without a row in checkpoint/corrections.hpp.
  CHECK(job.run({}, options) == fresh);
  CHECK(report.resumed > 0);
  CHECK(report.resumed < elements);
  CHECK(report.resumed + report.shares[0].elements == elements);
  const bool at_once = start != 0U && has_all_passes(test::read_bytes(path), saved);
  CHECK(at_once == !(computed_again.contains(job.name) || has_derivatives(job.name)));

  // The file is now of the present format, and finished.
  start.reset();
  CHECK(job.run({}, options) == fresh);
  CHECK(report.shares[0].elements == 0);
  CHECK(start != 0U);

  // Whatever becomes of its trace, the saved work agrees with what is computed now. Format 1 does
  // not pool a histogram's counts, so it cannot stand for format 2.
  if (version == "1.0" || is_corrected) return;
  test::write_bytes(path, test::retraced(saved));
  CHECK(job.run({}, options) == fresh);
}

/// Release 1.0's jobs, with those that need an upgrade step in their new form.
std::vector<release::Job> jobs_of_1_0() {
  std::vector<release::Job> jobs = release::all_jobs();
  for (const release::Job& upgraded : release::upgraded_jobs())
    *std::ranges::find(jobs, upgraded.name, &release::Job::name) = upgraded;
  return jobs;
}

void check_all(const std::string& version, const std::vector<release::Job>& jobs, bool are_cheap) {
  if (!test::may_share_floats()) return;
  for (const release::Job& job : jobs) {
    if (job.right_in_release && cheap.contains(job.name) == are_cheap) check_resumes(version, job);
  }
}

}  // namespace

TEST_CASE("some jobs of each release give their bits, afresh and from half-done checkpoints") {
  check_all("1.0", jobs_of_1_0(), true);
  check_all("1.1", release::v1_1::all_jobs(), true);
}

TEST_CASE("so do the other jobs of release 1.0" * test::is_long) {
  check_all("1.0", jobs_of_1_0(), false);
}

TEST_CASE("so do the other jobs of release 1.1" * test::is_long) {
  check_all("1.1", release::v1_1::all_jobs(), false);
}

TEST_CASE("a checkpoint that release 1.0 got wrong is refused, and left as it was") {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  for (const release::Job& job : release::all_jobs()) {
    if (job.right_in_release) continue;
    CAPTURE(job.name);
    const std::string saved = pinned("1.0", job.name + ".checkpoint");
    const std::string path = scratch.write(job.name, saved);
    CHECK_THROWS_NAMING(InvalidArgument, "delete it to start afresh",
                        job.run({}, {.launch = release::quick, .checkpoint = path}));
    CHECK(test::read_bytes(path) == saved);
    CHECK(job.run({}, {.launch = release::quick}) != pinned_result("1.0", job.name));
  }
}

TEST_CASE("without its upgrade step, a job throws" * test::is_long) {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  const std::vector<release::Job> jobs = release::all_jobs();
  for (const release::Job& upgraded : release::upgraded_jobs()) {
    CAPTURE(upgraded.name);
    const release::Job& job = *std::ranges::find(jobs, upgraded.name, &release::Job::name);
    const std::string path = scratch.write(job.name, pinned("1.0", job.name + ".checkpoint"));
    CHECK_THROWS_AS(job.run({}, {.launch = release::quick, .checkpoint = path}), InvalidArgument);
  }
}
