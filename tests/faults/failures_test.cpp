#include "support/test.hpp"

#include <thread>

#include "clfold/core/files.hpp"
#include "clfold/runtime/device_state.hpp"
#include "faults/layer.hpp"
#include "support/order.hpp"
#include "support/scratch.hpp"

using namespace clfold;
namespace layer = test::layer;

namespace {

/// Some use of a device. Returns whether its result was right.
using Work = std::function<bool(const Device&)>;

/// A thread of the library may let go of its handles just after the call has returned.
bool references_fall_to(std::int64_t count) {
  for (int wait = 0; wait < 5000 && layer::references() != count; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return layer::references() == count;
}

/// Runs `work` on a new device with these calls failing, then again with none. Returns false if it
/// never came to the first of them.
bool reaches_fault(const Work& work, const layer::Disguise& disguise, layer::Fault fault,
                   int& errors) {
  const Device on = layer::fresh_device(disguise);
  layer::restart(fault);
  bool right = true;
  try {
    right = work(on);
  } catch (const Error&) {
    ++errors;
  }
  const std::string failed = layer::restart().first_failed;
  CAPTURE(failed);
  CHECK(right);
  CHECK(work(on));
  return !failed.empty();
}

/// Fails each call of `work` in turn: that call alone, and then with all later ones, as on a
/// device that is lost.
void sweep(const Work& work, const layer::Disguise& disguise = {},
           const std::vector<std::uint64_t>& counts = {1, ~std::uint64_t{0}}) {
  (void)device().queue();  // Opens the context, which stays.
  const std::int64_t at_rest = layer::references();
  REQUIRE(work(layer::fresh_device(disguise)));
  for (const std::uint64_t count : counts) {
    int errors = 0;
    bool reached = true;
    for (std::uint64_t first = 0; reached; ++first) {
      CAPTURE(first);
      CAPTURE(count);
      reached = reaches_fault(work, disguise, {first, count}, errors);
      REQUIRE(references_fall_to(at_rest));
    }
    CHECK(errors > 3);
  }
  CHECK(layer::stray_releases() == 0);
}

/// A binary loads ten times as fast as even a cached source builds.
class CachedPrograms {
  test::Scratch scratch_;
  test::Variable folder_{"CLFOLD_CACHE_DIR", scratch_.path("cache")};
};

const test::KnownSum& known = test::known_sums.at(8);
const std::vector<float> values = test::order_data<float>(known.count);
const layer::Disguise own_memory{.shares_host_memory = false};

/// Many small groups, so that the GPU shape needs its second pass.
Sum<float, 4> sum_on(const Target& target, Shape shape) {
  return Sum<float, 4>{target,
                       {.launch = {.group_size = shape == Shape::gpu ? 8U : 0U, .shape = shape}}};
}

}  // namespace

TEST_CASE("discovery") {
  sweep([](const Device& /*on*/) {
    const detail::Discovery found = detail::discover();
    if (found.skipped != skipped_devices()) throw DeviceError(found.skipped);
    return found.devices.size() == devices().size();
  });
}

TEST_CASE("a broken platform or device hides no other, and the list says why") {
  const std::size_t count = devices().size();
  layer::disguise({.twins = true, .broken_platform = true});
  layer::restart();
  const detail::Discovery found = detail::discover();
  CHECK(found.devices.size() == 2 * count);
  CHECK(found.skipped.starts_with("a platform: clGetPlatformInfo failed"));
  layer::restart({layer::restart().calls - 1, 1});
  CHECK(detail::discover().devices.size() == 2 * count - 1);
  layer::restart();

  const std::string no = layer::answer(cl_bool{CL_FALSE});
  const auto check_skipped = [](cl_device_info key, const std::string& answer, const char* reason) {
    layer::disguise({.answers = {{key, answer}}});
    const detail::Discovery left = detail::discover();
    CHECK(left.devices == std::vector{device("host")});
    CHECK_MESSAGE(detail::contains(left.skipped, device().name() + "\" cannot be used: " + reason),
                  left.skipped);
    layer::disguise({});
  };
  check_skipped(CL_DEVICE_AVAILABLE, no, "it is not available");
  check_skipped(CL_DEVICE_COMPILER_AVAILABLE, no, "it has no compiler");
  check_skipped(CL_DEVICE_VERSION, "OpenCL 1.1 Mesa", "it has OpenCL 1.1 Mesa, and 1.2");
  check_skipped(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.0", "it has OpenCL C 1.0, and 1.2");
}

TEST_CASE_FIXTURE(CachedPrograms, "a command that fails after its enqueue gives no stale answer") {
  if (detail::quirks_of(device()).waits_tell_failure) {
    test::skip("the layer's lost commands show only in their events");
    return;
  }
  const auto lose_each = [](const layer::Disguise& disguise, const Work& work) {
    const Device on = layer::fresh_device(disguise);
    layer::disguise({.pinned_writes = disguise.pinned_writes});
    REQUIRE(work(on));
    layer::restart();
    REQUIRE(work(on));
    const std::uint64_t commands = layer::restart().commands;
    CHECK(commands > 0);
    for (std::uint64_t lost = 0; lost < commands; ++lost) {
      layer::restart({.lost_command = lost});
      CHECK_THROWS_NAMING(DeviceError, "CL_OUT_OF_RESOURCES", work(on));
      layer::restart();
      CHECK(work(on));
    }
    layer::disguise({});
  };
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Work sum = [&](const Device& on) { return sum_on(on, shape)(values) == known.in_float; };
    lose_each({}, sum);
    lose_each(own_memory, sum);
    lose_each({.shares_host_memory = false, .pinned_writes = true}, sum);
  }
  lose_each({}, [](const Device& on) {
    return Histogram<float, 1>{on}(std::array{0.5F, 2.5F, 2.75F}, {3, 0, 3}).bins[2] == 2;
  });
  lose_each({}, [](const Device& on) { return Buffer<int>(on, 1).to_vector()[0] == 0; });
  lose_each({}, [](const Device& on) { return ExactSum<float, 1>{on}(std::array{1.F, 2.F}) == 3; });
}

TEST_CASE("a checkpoint whose folder cannot be synced is an error") {
  const test::Scratch scratch;
  const auto sum = [&](const char* file, int at_start, int later) {
    layer::disguise({.folder_sync_error = at_start});
    const auto spoil = [&](const Progress&) { layer::disguise({.folder_sync_error = later}); };
    return Sum<float, 4>{{.progress = spoil, .checkpoint = scratch.path(file)}}(indices(101));
  };
  CHECK_THROWS_NAMING(InvalidArgument, "cannot write the checkpoint", sum("first", EIO, 0));
  CHECK_THROWS_NAMING(Error, detail::error_text(EIO), sum("last", 0, EIO));
  // Some file systems have no such sync.
  CHECK(sum("never", EINVAL, EINVAL) == 5050);
  CHECK(sum("last", 0, 0) == 5050);
}

TEST_CASE("buffers") {
  sweep([](const Device& on) {
    const Buffer<int> zeroed(on, 4);
    zeroed.slice(1, 2).write(Buffer{on, std::array{7, 8}}.to_vector());
    return Buffer<int>::adopt(on, zeroed.handle()).to_vector() == std::vector{0, 7, 8, 0};
  });
}

TEST_CASE_FIXTURE(CachedPrograms, "sums of buffers and of host data, in both shapes") {
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Work work = [&](const Device& on) {
      return sum_on(on, shape)(Buffer{on, values}) == known.in_float &&
             sum_on(on, shape)(values) == known.in_float;
    };
    sweep(work, shape == Shape::gpu ? own_memory : layer::Disguise{});
  }
  if (!test::may_share_floats()) return;
  sweep([](const Device& on) {
    return sum_on(std::vector{on}, Shape::cpu)(values) == known.in_float;
  });
}

TEST_CASE_FIXTURE(CachedPrograms, "a transform that reads a table") {
  sweep([](const Device& on) {
    const Table<int> table{std::array{10, 20, 30}};
    const auto result =
        Transform<int, 1>{on}(std::array{2, 0, 1}, [&](auto i) { return table[i]; });
    return result.to_vector() == std::vector{30, 10, 20};
  });
}

TEST_CASE_FIXTURE(CachedPrograms, "a histogram") {
  const Work work = [](const Device& on) {
    return Histogram<float, 1>{on}(std::array{0.5F, 2.5F, 2.75F}, {3, 0, 3}).bins ==
           std::vector<std::uint64_t>{1, 0, 2};
  };
  sweep(work, own_memory);
}

TEST_CASE_FIXTURE(CachedPrograms, "a scan, a filter and a sort") {
  const std::array few{3.F, 1.F, 2.F};
  const auto is_odd = [](auto x) { return x != 2; };
  const Work scan = [&](const Device& on) {
    return Scan<float>{on}.exclusive(few).to_vector()[2] == 4;
  };
  const Work filter = [&](const Device& on) {
    return Filter<float>{on}(few, is_odd).to_vector()[1] == 1;
  };
  const Work sort = [&](const Device& on) {
    return Sort<float>{on}(Buffer{on, few}).to_vector()[2] == 3;
  };
  for (const Work& work : {scan, filter, sort}) sweep(work, own_memory, {1});
}

TEST_CASE_FIXTURE(CachedPrograms, "a kernel on a queue") {
  sweep([](const Device& on) {
    const Kernel<int> add(on,
                          "kernel void add(global int* x, int y) { x[get_global_id(0)] += y; }");
    const Buffer<int> x(on, 2);
    const Queue queue(on, {.out_of_order = true});
    const Event written = queue.write(x, std::vector{1, 2});
    const Event added = add.enqueue(queue.after(written), 2, x, 10);
    // What follows a host function reaches the driver from another thread.
    const Event held = add.enqueue(queue.after(queue.after(added).call([] {})), 2, x, 100);
    return queue.after(held).read(x).get() == std::vector{111, 112};
  });
}
