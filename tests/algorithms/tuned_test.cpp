#include "support/test.hpp"

#include <filesystem>

#include "clfold/runtime/api.hpp"
#include "support/order.hpp"

using namespace clfold;

TEST_CASE("the search finds the quickest of its choices") {
  const detail::Tuning quickest{4, 2, 0, 0};
  const auto seconds = [&](const detail::Tuning& tuning) {
    return std::inner_product(tuning.begin(), tuning.end(), quickest.begin(), 1.0, std::plus{},
                              std::not_equal_to{});
  };
  CHECK(detail::search_tunings(device(), seconds) == quickest);
}

TEST_CASE("a tuned reducer gives the known sum, and is remembered in memory and on disk") {
  const std::filesystem::path cache = std::filesystem::temp_directory_path() /
                                      ("clfold-tuned-" + std::to_string(std::random_device{}()));
  const test::KnownSum& known = test::known_sums[8];
  const std::vector<float> values = test::order_data<float>(known.count);
  const Sum<float> sum = tuned(Sum<float>{}, values);
  CHECK(sum(values) == known.in_float);

  int searches = 0;
  const auto recall = [&](const Device& on) {
    return detail::remembered_tuning(on, {"a program", ""}, 1000, [&] {
      return detail::Tuning{8, 4, 0, static_cast<unsigned>(++searches)};
    });
  };
  setenv("CLFOLD_CACHE_DIR", cache.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  CHECK(recall(device()) == detail::Tuning{8, 4, 0, 1});
  cl_device_id id = device().id();
  const auto context =
      detail::create("clCreateContext", clCreateContext, nullptr, 1U, &id, nullptr, nullptr);
  CHECK(recall(Device::adopt(context.get(), id)) == detail::Tuning{8, 4, 0, 1});
  std::filesystem::remove_all(cache);
  CHECK(recall(device()) == detail::Tuning{8, 4, 0, 1});
}

TEST_CASE("a launch's width stands in for auto_width only") {
  const Options options{.launch = {.width = 2}};
  CHECK(Sum<float>{options}.program(indices(1)).options.find("-D N=2") != std::string::npos);
  CHECK(Sum<float, 8>{options}.program(indices(1)).options.find("-D N=8") != std::string::npos);
  CHECK_THROWS_NAMING(InvalidArgument, "not 3",
                      Sum<float>{Options{.launch = {.width = 3}}}(indices(1)));
}
