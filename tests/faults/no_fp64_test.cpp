#include "support/test.hpp"

#include "clfold/kernel/tokens.hpp"
#include "faults/layer.hpp"
#include "support/tour.hpp"

using namespace clfold;
namespace layer = test::layer;

namespace {

/// The twin of the default device, which is listed just before it.
Device without_fp64() {
  layer::disguise({.twins = true});
  const std::vector<Device> all = devices();
  const auto chosen = std::find(all.begin(), all.end(), device());
  REQUIRE(chosen != all.begin());
  REQUIRE(!chosen[-1].has_fp64());
  return device(chosen - all.begin() - 1);
}

/// A fraction without a suffix is a double too.
bool is_double(const detail::Token& token) {
  if (token.kind != detail::Token::Kind::number) return detail::contains(token.text, "double");
  const char* marks = token.text.starts_with("0x") ? "pP" : ".eE";
  return token.text.find_first_of(marks) != std::string_view::npos && !token.text.ends_with('f');
}

}  // namespace

TEST_CASE("every float algorithm works, and its source has no double") {
  const Device on = without_fp64();
  layer::restart();
  test::Tour<float, 1>(on, {}).all();
  const std::vector<std::string> sources = layer::restart().sources;
  CHECK(sources.size() >= 10);
  for (const std::string& source : sources) {
    for (const detail::Token& token : detail::tokenize(source)) {
      if (is_double(token)) FAIL(token.text << " in\n" << source);
    }
  }
}

TEST_CASE("a fit in float has the bits that a device with fp64 gives") {
  const auto source = samples(1'000, Philox{1});
  const auto map = [](auto& rng) {
    const auto x = rng.uniform();
    return std::tuple{std::tuple{1, x}, x * x};
  };
  const Device on = without_fp64();
  layer::restart();
  const LinearFit<float> fit = LeastSquares<float>{on}(source, map);
  CHECK(layer::restart().sources.size() == 1);
  CHECK(fit.coefficients == LeastSquares<float>{{.place = Place::host}}(source, map).coefficients);
  CHECK_THROWS_NAMING(DeviceError, "has no fp64", LeastSquares<double>{on}(source, map));
}

TEST_CASE("double anywhere in a call gives an error that names the device and fp64") {
  const Device on = without_fp64();
  const std::string cause = '"' + on.name() + "\" has no fp64";
  const std::vector<float> floats{1, 2};
  const std::vector<double> doubles{1, 2};
  layer::restart();
  CHECK_THROWS_NAMING(DeviceError, cause, Sum<double>{on}(floats));
  CHECK_THROWS_NAMING(DeviceError, cause, Sum<float>{on}(doubles));
  CHECK_THROWS_NAMING(DeviceError, cause, Sum<float>{on}.rows(doubles, 1));
  CHECK_THROWS_NAMING(DeviceError, cause, Sum<float>{on}(floats, opencl("(double)x")));
  CHECK_THROWS_NAMING(DeviceError, cause, ExactSum<float>{on}(doubles));
  CHECK_THROWS_NAMING(DeviceError, cause, Transform<double>{on}(floats));
  CHECK_THROWS_NAMING(DeviceError, cause, Histogram<double>{on}(floats, {2, 0, 1}));
  CHECK_THROWS_NAMING(DeviceError, cause, Kernel<double>(on, "kernel void k(TYPE1 x) {}"));
  CHECK(layer::restart().sources.empty());
}

TEST_CASE("the default device and the selectors pass over a device without fp64") {
  const Device lacking = without_fp64();
  CHECK(device().has_fp64());
  CHECK(!lacking.keeps_promise<double>());
  CHECK(devices("fp64").size() * 2 == devices("all").size());
  Report report;
  CHECK(Sum<double, 1>{devices("all"), {.report = &report}}(indices(1001)) == 500500);
  const auto names_fp64 = [](const Share& share) {
    return share.elements == 0 && detail::contains(share.reason, "fp64");
  };
  CHECK(std::ranges::count_if(report.shares, names_fp64) == devices("fp64").size());
  CHECK_THROWS_NAMING(Error, "fp64", Sum<double, 1>{std::vector{lacking, device()}}(indices(1001)));
}
