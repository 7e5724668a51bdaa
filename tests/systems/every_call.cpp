// Makes every kind of call, and compares its bits with the known answers. scripts/check-systems
// builds it for several systems, each of which resumes the checkpoints of the others.
//
//   every_call write FOLDER [JOB...]    computes afresh, and leaves checkpoints in the folder
//   every_call resume FOLDER [JOB...]   takes them up
#include <chrono>
#include <clfold/checkpoint/store.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <thread>

#include "release/jobs.hpp"
#include "release/jobs_1_1.hpp"
#include "release/upgraded.hpp"
#include "systems/calls.hpp"

using namespace clfold;

namespace {

using release::Job;
using Path = std::filesystem::path;

/// No code page of Windows has all of these.
constexpr const char8_t* foreign_name = u8"é ж 日本 🎲";

/// Of a result's text. C libraries spell the same number in different ways.
std::string digest_of(const std::string& text) {
  std::istringstream words(text);
  std::string all;
  for (std::string word; words >> word; all += word + " ") {
    if (word.find("nan") != std::string::npos) word = "nan";
    if (word.find("0x") != std::string::npos)
      word = std::to_string(detail::to_bits(std::strtod(word.c_str(), nullptr)));
  }
  return detail::hexadecimal(detail::checksum(all), 16);
}

/// A later file overrules an earlier one.
std::map<std::string, std::string> known_answers() {
  std::map<std::string, std::string> answers;
  for (const char* file : {"1.0/results.txt", "1.1/results.txt", "1.1/corrected.txt"}) {
    std::ifstream lines(std::string(CLFOLD_TEST_DATA "/release-") + file);
    for (std::string name, text; lines >> name && std::getline(lines, text);)
      answers[name] = digest_of(text);
  }
  std::ifstream lines(CLFOLD_TEST_DATA "/systems/digests.txt");
  for (std::string name; lines >> name;) lines >> answers[name];
  return answers;
}

std::vector<Job> saved_jobs() {
  std::vector<Job> jobs = release::all_jobs();
  for (const Job& upgraded : release::upgraded_jobs())
    *std::ranges::find(jobs, upgraded.name, &Job::name) = upgraded;
  // The trace of two loops in one expression depends on the compiler.
  std::erase_if(jobs, [](const Job& job) {
    return !job.right_in_release || job.name.starts_with("two-loops");
  });
  for (const auto& more : {release::v1_1::all_jobs(), systems::saved_calls()})
    jobs.insert(jobs.end(), more.begin(), more.end());
  return jobs;
}

class Trial {
 public:
  Trial(const Path& folder, std::set<std::string> chosen)
      : folder_(folder / foreign_name), chosen_(std::move(chosen)) {}

  void write() {
    std::filesystem::create_directories(folder_);
    for (const Job& job : systems::other_calls()) compare(job, {});
    for (const Job& job : saved_jobs()) {
      const Checkpoint file = folder_ / job.name;
      if (compare(job, {.checkpoint = file})) forget_later_passes(file);
    }
    to_tolerance(1e-2, {.checkpoint = folder_ / foreign_name});
    check_files();
  }

  void resume() {
    Report report;
    for (const Job& job : saved_jobs()) {
      if (compare(job, {.report = &report, .checkpoint = folder_ / job.name}))
        expect(report.resumed > 0, job.name + " did not resume");
    }
    const auto resumed =
        to_tolerance(1e-3, {.report = &report, .checkpoint = folder_ / foreign_name});
    expect(report.resumed > 0 && report.resumed < resumed.count, "the run was not half done");
    expect(release::text(resumed) == release::text(to_tolerance(1e-3, {})),
           "the resumed run differs from an unbroken one");
  }

  [[nodiscard]] int finish() const {
    std::cout << compared_ << " jobs on " << device().name() << ": " << failures_ << " failures\n";
    return failures_ == 0 && compared_ >= std::max<std::size_t>(chosen_.size(), 1) ? 0 : 1;
  }

 private:
  void expect(bool holds, const std::string& complaint) {
    if (holds) return;
    std::cout << complaint << '\n';
    ++failures_;
  }

  /// Returns whether the job ran.
  bool compare(const Job& job, const Options& options) {
    const bool needs_driver = job.name.starts_with("text") ||
                              job.name.starts_with("slopes-driver") ||
                              job.name == "generator-tests";
    if (needs_driver && device().is_host()) return false;
    if (!chosen_.empty() && !chosen_.contains(job.name)) return false;
    try {
      const std::string found = digest_of(job.run({}, options));
      expect(found == answers_[job.name], job.name + " " + found + " is not " + answers_[job.name]);
      ++compared_;
      return true;
    } catch (const Error& error) {
      expect(false, job.name + ": " + error.what());
      return false;
    }
  }

  /// Leaves half of an integral's work for the system that resumes it.
  static void forget_later_passes(const Checkpoint& file) {
    detail::CheckpointStore store(file.path(), 1);
    detail::SavedWork work = store.read(1U << 30U).value_or(detail::SavedWork{});
    if (work.passes.size() < 2) return;
    work.passes.resize(work.passes.size() / 2);
    store.write<Error>(work);
  }

  static Estimate<double> to_tolerance(double error, const Options& options) {
    const auto draw = [](auto& rng) { return rng.uniform(); };
    return MonteCarlo<double>{options}(samples(1U << 24U, Mwc{1}), draw, {.absolute = error});
  }

  static bool is_refused(const Path& file, const char* why) {
    try {
      to_tolerance(1e-2, {.checkpoint = file});
      return false;
    } catch (const InvalidArgument& error) {
      return detail::contains(error.what(), why);
    }
  }

  void check_files() {
    const Path file = folder_ / "held";
    expect(is_refused(file / "below", "cannot write"), "a missing folder was not refused");
    {
      const detail::CheckpointStore holder(Checkpoint(file).path(), 1);
      expect(is_refused(file, "is in use"), "a file in use was not refused");
    }
    // Windows replaces no file while a reader, such as a virus scanner, has it open.
    to_tolerance(1e-2, {.checkpoint = file});
    std::ifstream reader(file);
    const std::jthread closer([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
      reader.close();
    });
    to_tolerance(3e-3, {.checkpoint = file});
    for (const auto& entry : std::filesystem::directory_iterator(folder_))
      expect(!entry.path().has_extension(), "a lock or a temporary file was left");
  }

  Path folder_;
  std::set<std::string> chosen_;
  std::map<std::string, std::string> answers_ = known_answers();
  std::size_t compared_ = 0;
  std::size_t failures_ = 0;
};

/// A kernel of the user's, on a queue. Without a driver, that is refused.
bool queues_work() {
  try {
    const Queue queue;
    const Buffer<float> x(device(), 4);
    const Kernel<> count(
        "kernel void count(global float* x) { x[get_global_id(0)] = get_global_id(0); }");
    const Event counted = count.enqueue(queue, 4, x);
    return reduce_async(queue.after(counted), Sum<float>{}, x).get() == 6;
  } catch (const DeviceError&) {
    if (!device().is_host()) throw;
    return true;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() < 3) throw Error("give write or resume, and a folder");
  Trial trial(words[2], {words.begin() + 3, words.end()});
  if (words[1] == "write") {
    trial.write();
    if (!queues_work()) throw Error("a kernel on a queue gave a wrong sum");
  } else {
    trial.resume();
  }
  return trial.finish();
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
