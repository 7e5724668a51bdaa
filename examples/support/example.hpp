// What the examples share: common flags, a progress bar, Ctrl-C and the reporting of errors.
#pragma once

#include <CLI/CLI.hpp>
#include <atomic>
#include <charconv>
#include <chrono>
#include <clfold/clfold.hpp>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <thread>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace example {

inline constexpr int failure_status = 1;
inline constexpr int usage_status = 2;
inline constexpr int interrupted_status = 130;

/// The seconds that `body` takes.
template <class Body>
double seconds_of(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Adds a flag for a count of at least 1, written in full or as in 1e9.
inline void add_count(CLI::App& app, const std::string& flag, std::uint64_t& count,
                      const std::string& help) {
  const auto parse = [flag, &count](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto whole = std::from_chars(text.data(), end, count);
    if (whole.ec == std::errc{} && whole.ptr == end && count != 0) return;
    double number = 0;
    if (std::from_chars(text.data(), end, number).ptr != end || !(number >= 1) || number > 0x1p53 ||
        number != std::floor(number)) {
      throw CLI::ValidationError(flag, "\"" + text + "\" is not a count of 1 or more");
    }
    count = static_cast<std::uint64_t>(number);
  };
  app.add_option_function<std::string>(flag, parse, help)
      ->type_name("COUNT")
      ->default_str(std::to_string(count));
}

/// Prints an estimate beside a value from elsewhere. Returns whether they are within four standard
/// errors, and `slack`.
inline bool compare(const char* name, double estimate, double standard_error, double known,
                    double slack = 0) {
  const bool agree = std::fabs(estimate - known) <= 4 * standard_error + slack;
  std::printf("%-13s %9.5f +- %.5f, known %9.5f%s\n", name, estimate, standard_error, known,
              agree ? "" : "  TOO FAR");
  return agree;
}

inline bool compare(const char* name, const clfold::Estimate<float>& estimate, double known,
                    double slack = 0) {
  return compare(name, estimate.mean, estimate.standard_error, known, slack);
}

/// Parses the flags and runs `body`, which returns the exit status. An error becomes one message.
template <class Body>
int run(CLI::App& app, int argc, char** argv, const Body& body) noexcept {
  try {
    app.parse(argc, argv);
    return body();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  } catch (const clfold::Cancelled& error) {
    std::fprintf(stderr, "stopped: %s\n", error.what());
    return interrupted_status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    const bool misuse = dynamic_cast<const clfold::InvalidArgument*>(&error) != nullptr;
    return misuse ? usage_status : failure_status;
  }
}

/// Turns Ctrl-C and SIGTERM into a stop request. Make it after the devices: a driver's compiler
/// may install handlers of its own when it is loaded.
class Interrupt {
 public:
  Interrupt() {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { raised = true; });
  }

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  static inline std::atomic<bool> raised = false;

  std::stop_source source_;
  // A signal handler may set a flag, but may not request a stop.
  std::jthread relay_{[this](const std::stop_token& leave) {
    while (!leave.stop_requested() && !raised) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (raised) source_.request_stop();
  }};
};

/// Draws on standard error, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void draw(const clfold::Progress& progress) {
    if (!terminal_ || progress.done == progress.total) {
      erase();
      return;
    }
    constexpr std::size_t length = 30;
    const double fraction =
        static_cast<double>(progress.done) / static_cast<double>(progress.total);
    std::string bar(static_cast<std::size_t>(fraction * length), '#');
    bar.resize(length, '.');
    std::fprintf(stderr, "\r[%s] %3.0f%%", bar.c_str(), 100 * fraction);
    if (const double left = std::ceil(progress.seconds_left); std::isfinite(left)) {
      std::fprintf(stderr, "  %.0f:%02.0f left", std::floor(left / 60), std::fmod(left, 60));
    }
    std::fputs("\033[K", stderr);
    drawn_ = true;
  }

  void erase() {
    if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
  }

 private:
#ifdef _WIN32
  bool terminal_ = _isatty(2) != 0;
#else
  bool terminal_ = isatty(STDERR_FILENO) != 0;
#endif
  bool drawn_ = false;
};

/// The flags that say where and how a job runs.
struct Flags {
  explicit Flags(CLI::App& app) {
    app.add_option("--device", device,
                   "cpu, gpu, host, an index or part of a name; or several: both, all, 0,2");
    app.add_option("--checkpoint", checkpoint, "Save the work in this file, and resume from it")
        ->type_name("FILE");
    app.add_option("--checkpoint-interval", interval, "Seconds between saves")
        ->capture_default_str();
  }

  [[nodiscard]] clfold::Target target() const {
    if (device.empty()) return {};
    if (device == "all" || device == "both" || device.find(',') != std::string::npos) {
      return clfold::devices(device);
    }
    return clfold::device(device);
  }

  std::string device;
  std::string checkpoint;
  double interval = 1;
};

/// Watches over calls that may be long.
class Session {
 public:
  /// Options with a progress bar, Ctrl-C, a report and, if one is named, a checkpoint.
  clfold::Options options(const clfold::Checkpoint& checkpoint = {}) {
    return {.progress = [this](const clfold::Progress& progress) { bar_.draw(progress); },
            .stop = interrupt_.token(),
            .report = &report_,
            .checkpoint = checkpoint};
  }

  [[nodiscard]] const clfold::Report& report() const { return report_; }

  /// A run that stops at a tolerance leaves the bar drawn.
  void erase_bar() { bar_.erase(); }

  /// Says who computed what in the last call.
  void print_report() {
    auto total = static_cast<double>(report_.resumed);
    for (const clfold::Share& share : report_.shares) total += static_cast<double>(share.elements);
    if (report_.resumed != 0) {
      std::printf("resumed    %.1f%% from the checkpoint\n",
                  100 * static_cast<double>(report_.resumed) / total);
    }
    for (const clfold::Share& share : report_.shares) {
      std::printf("device     %s: %.1f%%, from %.3f s to %.3f s", share.device.name().c_str(),
                  100 * static_cast<double>(share.elements) / std::fmax(total, 1), share.start,
                  share.end);
      if (share.status == clfold::Share::Status::left_out) std::printf("; left out: ");
      if (share.status == clfold::Share::Status::failed) std::printf("; failed: ");
      std::printf("%s\n", share.reason.c_str());
    }
    if (report_.on_host != 0) {
      std::printf("on host    %.1f%%, by the interpreter\n",
                  100 * static_cast<double>(report_.on_host) / total);
    }
  }

 private:
  Interrupt interrupt_;
  ProgressBar bar_;
  clfold::Report report_;
};

}  // namespace example
