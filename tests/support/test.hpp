// What every test includes. Tests run on the default device, so CLFOLD_DEVICE moves them all.
#pragma once

#include <doctest/doctest.h>
#include <stop_token>

#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <ostream>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace test {

/// Says why a test cannot run here. If nothing fails, its program then counts as skipped.
void skip(std::string_view reason);

/// Marks a case that runs only if CLFOLD_LONG_TESTS is set, as it is in CI.
inline const doctest::test_suite is_long("long");

/// Marks a case that is left out where its file runs on the host device.
inline const doctest::test_suite needs_driver("driver");

inline const clfold::Options on_host{.place = clfold::Place::host};

/// Skips where the device is not allowed to share work in float. Returns whether it is.
inline bool may_share_floats() {
  const bool may = clfold::device().keeps_promise<float>();
  if (!may) skip("the device does not keep the promise in float, so it cannot share such work");
  return may;
}

/// For comparisons that tell -0 from +0 and hold for NaN.
template <class T>
std::uint64_t bits(T number) {
  return std::bit_cast<clfold::detail::Bits<T>>(number);
}

/// Calls `body.template operator()<N>()` for every width.
template <class Body>
void for_each_width(const Body& body) {
  [&]<int... N>(std::integer_sequence<int, N...>) {
    const auto one = [&]<int Width>() {
      CAPTURE(Width);
      body.template operator()<Width>();
    };
    (one.template operator()<N>(), ...);
  }(std::integer_sequence<int, 1, 2, 4, 8, 16, 32>{});
}

/// The `what()` of the `E` that `body` throws, or "nothing was thrown".
template <class E, class Body>
std::string message_of(const Body& body) {
  try {
    body();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace test

/// Checks that the statement throws an `Exception` whose message holds `part`.
#define CHECK_THROWS_NAMING(Exception, part, ...)                                          \
  do {                                                                                     \
    const std::string message = test::message_of<Exception>([&] { (void)(__VA_ARGS__); }); \
    CHECK_MESSAGE(message.find(part) != std::string::npos, message);                       \
  } while (false)
