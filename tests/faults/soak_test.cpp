#include "support/test.hpp"

#include <fstream>

#include "faults/layer.hpp"

using namespace clfold;
namespace layer = test::layer;

namespace {

/// 0 where the system does not tell.
std::int64_t resident_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::int64_t size = 0;
  for (std::string word; status >> word;) {
    if (word == "VmRSS:") status >> size;
  }
  return size;
}

}  // namespace

TEST_CASE("100,000 calls leave memory and handles level") {
  const Device own_memory = layer::fresh_device({.shares_host_memory = false});
  const Kernel<float> fill("kernel void fill(global float* x, float y) { *x = y; }");
  const Buffer<float> cell(device(), 1);
  Queue queue;
  int wrong = 0;
  const auto call_five_times = [&](int round) {
    const std::vector<float> ones(static_cast<std::size_t>(round % 100) + 1, 1);
    const auto count = static_cast<float>(ones.size());
    fill.enqueue(queue, single_task, cell, count);
    const bool right = queue.read(cell).get()[0] == count && Sum<float, 4>{}(ones) == count &&
                       Sum<float, 4>{}(Buffer{ones}) == count &&
                       Sum<float, 4>{own_memory}(ones) == count;
    wrong += right ? 0 : 1;
  };
  for (int round = 0; round < 1000; ++round) call_five_times(round);
  queue.finish();
  const std::int64_t references = layer::references();
  [[maybe_unused]] const std::int64_t resident = resident_kibibytes();
  for (int round = 0; round < 20'000; ++round) call_five_times(round);
  queue.finish();
  CHECK(wrong == 0);
  CHECK(layer::references() == references);
  CHECK(layer::stray_releases() == 0);
#ifndef CLFOLD_TEST_SANITIZED  // Sanitizers hold freed memory back.
  // The least allocation, leaked once a round, would come to 625 KiB.
  CHECK(resident_kibibytes() - resident < 512);
#endif
}
