// Writes the files of tests/data/release-1.0 that are missing. It builds only with the headers of
// release 1.0, commit 1d4065d:
//
//   git archive --prefix=1.0/ 1d4065d include | tar -x -C build
//   c++ -std=c++20 -Ibuild/1.0/include tests/release/make_pins.cc -lOpenCL -o build/make_pins
//   (cd tests/data/release-1.0 && ../../../build/make_pins)
#include <filesystem>
#include <fstream>

#include "jobs.hpp"

using namespace clfold;
using namespace clfold::detail;

namespace {

struct Interrupted {};

/// Saves the first step of a run to a tolerance whole, and of the last step two runs with a gap.
class HalfRun final : public Run {
 public:
  HalfRun(const Options& options, const Job& job)
      : journal_(open_journal(options.checkpoint, job, {device()})),
        runner_(job.prepare(device())),
        done_(job) {}

  Partial run_to(std::uint64_t end) override {
    if (end == 4096) {
      done_.add({0, end}, runner_->run({0, end}));
      journal_->record(end, done_.total());
      return done_.total();
    }
    const std::uint64_t first = done_.size();
    for (const Part part : {Part{first, 2048}, Part{first + 3072, 512}}) {
      done_.add(part, runner_->run(part));
    }
    journal_->save(done_);
    throw Interrupted{};
  }

 private:
  std::unique_ptr<Journal> journal_;
  std::unique_ptr<Runner> runner_;
  Forest done_;
};

struct HalfSite final : Site {
  [[nodiscard]] std::unique_ptr<Run> start(const Options& options, const Job& job) const override {
    return std::make_unique<HalfRun>(options, job);
  }
};

struct Half : Target {
  Half() : Target(clfold::device(), std::make_shared<HalfSite>()) {}
};

}  // namespace

int main() {
  for (const release::Job& job : release::all_jobs()) {
    const std::string path = job.name + ".checkpoint";
    if (std::filesystem::exists(path)) continue;
    try {
      job.run(Half(), {.launch = release::quick, .checkpoint = path});
      return 1;
    } catch (const Interrupted&) {
      std::ofstream("results.txt", std::ios::app)
          << job.name << job.run({}, {.launch = release::quick}) << '\n';
    }
  }
}
