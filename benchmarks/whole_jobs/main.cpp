// Times the jobs of examples/jobs/, on a CPU beside OpenMP. --file=PATH instead writes what
// compare.py needs to time JAX.
#include <clfold/clfold.hpp>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include "../support/record.hpp"
#include "rows.hpp"

namespace {

/// One line of JSON.
void save(std::ostream& file, const std::string& name, const speed::Work& work, double seconds,
          double result) {
  file.precision(9);
  file << R"({"name": ")" << name << R"(", "job": ")" << work.job << R"(", "seconds": )" << seconds
       << R"(, "result": )" << result << R"(, "tolerance": )" << work.tolerance
       << R"(, "detail": ")" << work.detail << R"(", "must": )" << work.must << R"(, "on_gpu": )"
       << (clfold::device().is_gpu() ? "true" : "false") << R"(, "settings": {)";
  const char* comma = "";
  for (const auto& [key, value] : work.settings)
    file << std::exchange(comma, ", ") << '"' << key << "\": " << value;
  file << R"(}, "data": [)";
  comma = "";
  for (const float value : work.data) file << std::exchange(comma, ", ") << value;
  file << "]}\n" << std::flush;
}

void time_job(const std::string& name, const speed::Work& work, std::ofstream& file) {
  double result = work.ours();
  if (clfold::device().is_gpu() || file.is_open()) {
    const double seconds = speed::time_alone(work.ours, speed::recording.seconds);
    speed::record({name, work.detail}, {seconds});
    if (file.is_open()) save(file, name, work, seconds, result);
    return;
  }
  double other = 0;
  speed::compare(
      {name, work.detail, "OpenMP", 1, 2}, [&] { result = work.ours(); },
      [&] { other = work.openmp(); }, speed::Threads::best,
      [&] { return std::fabs(other - result) <= work.tolerance; });
}

void time_jobs(const speed::Arguments& arguments) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  if (!arguments.text("--file").empty()) file.open(arguments.text("--file"));
  for (const auto& [name, make] : speed::all_rows()) {
    if (speed::is_chosen(name)) time_job(name, make(clfold::device().is_gpu()), file);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Whole jobs", time_jobs, {{"--file", ""}});
}
