// Times the jobs of examples/jobs/. On a CPU they run beside OpenMP. For a GPU, give a file, and
// hand that to compare.py, which times JAX.
// Usage: whole_jobs [a regular expression for the rows' names] [a file for compare.py]
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <regex>
#include <stdexcept>
#include <string>
#include <vector>

#include "../support/timing.hpp"
#include "rows.hpp"

namespace {

constexpr double seconds_for_a_row = 0.15;

/// One line of JSON.
void save(std::ostream& file, const std::string& name, const speed::Work& work, double seconds,
          double result) {
  file.precision(9);
  file << R"({"name": ")" << name << R"(", "job": ")" << work.job << R"(", "seconds": )" << seconds
       << R"(, "result": )" << result << R"(, "tolerance": )" << work.tolerance << R"(, "on_gpu": )"
       << (clfold::device().is_gpu() ? "true" : "false") << R"(, "settings": {)";
  const char* comma = "";
  for (const auto& [key, value] : work.settings)
    file << std::exchange(comma, ", ") << '"' << key << "\": " << value;
  file << R"(}, "data": [)";
  comma = "";
  for (const float value : work.data) file << std::exchange(comma, ", ") << value;
  file << "]}\n";
}

/// Returns whether the sides agree.
bool run_row(const std::string& name, const speed::MakeWork& make, std::ofstream& file) {
  const bool on_gpu = clfold::device().is_gpu();
  const speed::Work work = make(on_gpu);
  const double start = speed::wall_seconds();
  const double result = work.ours();
  std::printf("%-28s first call %5.2f s  result %11.6g", name.c_str(),
              speed::wall_seconds() - start, result);
  double seconds = 0;
  bool agree = true;
  if (on_gpu) {
    std::vector<double> times;
    speed::sample_times(work.ours, seconds_for_a_row, times);
    seconds = speed::median_time(times);
    std::printf("  %9.3f ms\n", seconds * 1e3);
  } else {
    const double other = work.openmp();
    agree = std::fabs(other - result) <= work.tolerance;
    const speed::Medians times =
        speed::time_beside_openmp(work.ours, work.openmp, seconds_for_a_row);
    seconds = times.ours;
    std::printf("  %9.3f ms  OpenMP %11.6g %9.3f ms  %5.2f%s\n", seconds * 1e3, other,
                times.peer * 1e3, times.peer / seconds, agree ? "" : "  DISAGREE");
  }
  std::fflush(stdout);
  if (file.is_open()) save(file, name, work, seconds, result);
  return agree;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::regex chosen(argc > 1 ? argv[1] : "");
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  if (argc > 2) file.open(argv[2]);
  std::printf("%s: whole jobs. A ratio is the peer's time over ours\n",
              clfold::device().name().c_str());
  bool any = false;
  bool agree = true;
  for (const auto& [name, make] : speed::all_rows()) {
    if (!std::regex_search(name, chosen)) continue;
    any = true;
    agree = run_row(name, make, file) && agree;
  }
  if (!any) throw std::invalid_argument("no row has such a name");
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "whole_jobs: %s\n", error.what());
  return 1;
}
