// Writes the files of tests/data/release-1.1 that are missing. It builds only with the headers of
// release 1.1, commit a5c32b3:
//
//   git archive --prefix=1.1/ a5c32b3 include | tar -x -C build
//   c++ -std=c++20 -Ibuild/1.1/include tests/release/make_pins_1_1.cc -lOpenCL -o build/make_pins
//   (cd tests/data/release-1.1 && CLFOLD_PLACE=device ../../../build/make_pins)
#include <bit>
#include <clfold/checkpoint/open.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "jobs_1_1.hpp"

using namespace clfold;
using namespace clfold::detail;

namespace {

struct Interrupted {};

/// Saves the first steps of a run to a tolerance whole, and of the next two runs with a gap.
class HalfRun final : public Run {
 public:
  HalfRun(const Options& options, const Job& job)
      : file_(open_checkpoint<void>(options.checkpoint.path(), 1, nullptr, job, {device()}, true)),
        runner_(job.prepare(device())),
        done_(job) {}

  Partial run_to(std::uint64_t end) override {
    const std::uint64_t first = done_.size();
    const std::uint64_t eighth = std::bit_floor(end - first) / 8;
    if (end != done_.job().count && (first == 0 || eighth < row_size)) {
      compute({first, end - first});
      file_->record(end, done_.total());
      return done_.total();
    }
    compute({first, 4 * eighth});
    compute({first + 6 * eighth, eighth});
    file_->save(done_);
    throw Interrupted{};
  }

 private:
  void compute(Part part) { done_.add(part, runner_->run(part)); }

  std::unique_ptr<CheckpointFile> file_;
  std::unique_ptr<Runner> runner_;
  PartialResults done_;
};

struct HalfExecutor final : Executor {
  [[nodiscard]] std::unique_ptr<Run> start(const Options& options, const Job& job) const override {
    return std::make_unique<HalfRun>(options, job);
  }
};

struct Half : Target {
  Half() : Target(clfold::device(), std::make_shared<HalfExecutor>()) {}
};

/// Takes the second half of the passes from a finished file. Returns whether it has any.
bool halve_passes(const std::string& path) {
  CheckpointStore<> store(path, 1);
  SavedWork work = store.read(1U << 30U).value();
  work.passes.resize((work.passes.size() + 1) / 2);
  store.write<Error>(work);
  return !work.passes.empty();
}

void save_half(const release::Job& job, const std::string& path) {
  std::filesystem::remove(path);
  try {
    job.run(Half(), {.launch = release::quick, .checkpoint = path});
  } catch (const Interrupted&) {
    return;
  }
  throw Error(job.name + " ends too soon");
}

}  // namespace

int main() {
  for (const release::Job& job : release::v1_1::all_jobs()) {
    const std::string path = job.name + ".checkpoint";
    if (std::filesystem::exists(path)) continue;
    std::cout << job.name << std::endl;
    const std::string result = job.run({}, {.launch = release::quick, .checkpoint = path});
    if (!halve_passes(path)) save_half(job, path);
    std::ofstream("results.txt", std::ios::app) << job.name << result << '\n';
  }
}
