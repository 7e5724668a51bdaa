// The exceptions that the library throws.
#pragma once

#include <stdexcept>
#include <string>

namespace clfold {

/// The base of every exception that clfold throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call cannot be carried out as written. Nothing was changed.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The OpenCL compiler refused a program.
class BuildError : public Error {
 public:
  BuildError(const std::string& message, const std::string& log) : Error(message), log_(log) {}

  /// The compiler's whole output.
  [[nodiscard]] const char* log() const noexcept { return log_.what(); }

 private:
  std::runtime_error log_;  // A string that is copied without throwing.
};

/// A device is missing, lacks a feature, or failed.
class DeviceError : public Error {
 public:
  explicit DeviceError(const std::string& message, int code = 0) : Error(message), code_(code) {}

  /// The OpenCL status code, or 0 where no call failed.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// The call was stopped through its `std::stop_token`.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace clfold
