// How every benchmark is started, and how it records a row: a line of CSV on the standard output,
// with the columns of records.py. All take these options:
//
//   --rows=TEXT     only the rows whose section or work has this text
//   --skip=TEXT     all but those
//   --seconds=0.2   the time that is sampled for each row
//   --warm=4        only builds programs, so as to fill the caches. The rows are dealt to that
//   --share=0       many processes, and this is the one of that number
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "arguments.hpp"
#include "timing.hpp"

namespace speed {

/// What a row measures. The table shows the worst of the rows that have the same `work`.
struct Label {
  std::string work;
  std::string detail{};  ///< A size or a type.
  std::string peer{};
  double must = 0;  ///< The least of the peer's time over ours. With no peer, the most seconds.
  double goal = 0;
  double bytes = 0;  ///< That one run must read and write. With no time, the memory that it takes.
};

struct Recording {
  std::string section;  ///< Of the table, for the rows that follow.
  std::string rows;
  std::string skip;
  double seconds = 0;
  std::size_t warming = 0;  ///< The number of processes that fill the caches, or 0.
  std::size_t share = 0;
  bool has_failed = false;
};

inline Recording recording;

inline bool is_chosen(const std::string& work) {
  const auto has = [name = recording.section + ": " + work](const std::string& text) {
    return name.find(text) != std::string::npos;
  };
  return has(recording.rows) && (recording.skip.empty() || !has(recording.skip)) &&
         (recording.warming == 0 ||
          std::hash<std::string>{}(work) % recording.warming == recording.share);
}

/// The program goes on, and ends with the status 1.
inline void report_failure(const std::string& work, const char* cause) {
  std::fprintf(stderr, "FAILED %s: %s\n", work.c_str(), cause);
  recording.has_failed = true;
}

inline void record(const Label& label, const Medians& times, bool sides_agree = true) {
  if (recording.warming != 0) return;
  if (!sides_agree) report_failure(label.work + " " + label.detail, "the two sides disagree");
  std::printf("\"%s\",\"%s\",\"%s\",\"%s\",%.4e,%.4e,%g,%g,%.0f\n", recording.section.c_str(),
              label.work.c_str(), label.detail.c_str(), label.peer.c_str(), times.ours, times.peer,
              label.must, label.goal, label.bytes);
  std::fflush(stdout);
}

/// A peer is clfold's `own`, or runs on the threads of OpenMP: `all`, or its quickest number.
enum class Threads : unsigned char { own, all, best };

/// Times a row if it is chosen, and records it. `peer` may be empty. `agree` is asked at the end.
inline void compare(const Label& label, const Timed& ours, const Timed& peer, Threads threads,
                    const std::function<bool()>& agree = {}) try {
  if (!is_chosen(label.work)) return;
  ours();
  if (peer && threads == Threads::own) peer();
  if (recording.warming != 0) return;
  if (peer && threads == Threads::all) peer();
  const Medians times = !peer ? Medians{time_alone(ours, recording.seconds)}
                        : threads == Threads::best
                            ? time_beside_openmp(ours, peer, recording.seconds)
                            : take_turns(ours, peer, recording.seconds);
  record(label, times, !peer || !agree || agree());
} catch (const std::exception& error) {
  report_failure(label.work, error.what());
}

/// With commas between its thousands.
inline std::string counted(std::size_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

template <class T>
std::string counted_in(std::size_t number) {
  return counted(number) + (sizeof(T) == 4 ? " floats" : " doubles");
}

/// A program's `main`. `options` are its own, with their defaults. Unless `CLFOLD_PLACE` is set, it
/// becomes `place`, so that by default a call waits for its program.
inline int run_benchmark(int argc, char** argv, const char* section,
                         const std::function<void(const Arguments&)>& body,
                         std::map<std::string, std::string> options = {},
                         const char* place = "device") try {
  setenv("CLFOLD_PLACE", place, 0);  // NOLINT(concurrency-mt-unsafe)
  options.insert(
      {{"--rows", ""}, {"--skip", ""}, {"--seconds", "0.2"}, {"--warm", "0"}, {"--share", "0"}});
  const Arguments arguments({argv + 1, argv + argc}, std::move(options));
  constexpr std::size_t most_processes = 1000;
  recording = {section,
               arguments.text("--rows"),
               arguments.text("--skip"),
               arguments.number("--seconds", 0.0, 3600.0),
               arguments.number<std::size_t>("--warm", 0, most_processes),
               arguments.number<std::size_t>("--share", 0, most_processes)};
  body(arguments);
  return recording.has_failed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 2;
}

}  // namespace speed
