// What steers a driver's compiler besides the source: the library's options and the environment.
#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>

#include "clfold/runtime/quirks.hpp"

CLFOLD_BEGIN_COLD

inline bool offers_rounding(const DeviceInfo& info) {
  return (info.float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
}

/// No test could expose that a driver rounds correctly wherever it is free not to, so the library
/// does it there. A device without denormals would gain nothing for the cost.
inline Rounding rounding_of(const DeviceInfo& info) {
  const bool has_denormals = (info.float_config & CL_FP_DENORM) != 0;
  return has_denormals && !offers_rounding(info) ? Rounding::library : Rounding::driver;
}

/// The options that every program gets on this device, each after a space.
inline std::string device_options(const DeviceInfo& info) {
  return cat({offers_rounding(info) ? " -cl-fp32-correctly-rounded-divide-sqrt" : "", no_warnings,
              is_oclgrind(info) ? no_optimiser : ""});
}

/// The variables that add options to every build of this device's driver, as in `NAME="value"`, or
/// "" where none is set. A driver may go on using a value that it has once read, so
/// every value that this process has seen still counts.
inline std::string build_environment(const DeviceInfo& info) {
  constexpr const auto& variables = build_variables;
  struct Seen {
    std::mutex mutex;
    std::array<std::string, variables.size()> settings;
  };
  static auto* const seen = new Seen;  // Never destroyed, like the devices.
  const std::lock_guard lock(seen->mutex);
  std::string text;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!contains(info.platform, variables[i].platform)) continue;
    std::string& settings = seen->settings[i];
    if (const std::string_view value = environment(variables[i].name); !value.empty()) {
      const std::string setting = cat({" ", variables[i].name, "=\"", value, "\""});
      if (!contains(settings, setting)) settings += setting;
    }
    text += settings;
  }
  return text.erase(0, 1);
}

/// Whether these options allow other results, which one test kernel may happen not to expose.
inline bool relaxes_arithmetic(std::string_view options) {
  for (const char* part : {"fast-", "unsafe-math", "finite-math", "no-signed-zero", "mad-enable",
                           "denorms-are-zero", "single-precision-constant", "fp-contract=fast"}) {
    if (contains(options, part)) return true;
  }
  return false;
}

CLFOLD_END
