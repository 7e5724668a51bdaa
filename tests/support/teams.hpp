// Several devices on any machine, and a job whose devices behave as a test says.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "support/test.hpp"

#include <clfold/runtime/driver_wait.hpp>

#include "clfold/core/checksum.hpp"
#include "clfold/runtime/device_state.hpp"

namespace test {

/// The default device in `count` contexts, which the library takes for separate devices.
inline std::vector<clfold::Device> twins(std::size_t count) {
  std::vector<clfold::Device> devices;
  devices.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const clfold::Device one = clfold::device();
    devices.push_back(clfold::detail::DeviceAccess::make(
        one.is_host() ? clfold::detail::make_host_state(one.info().compute_units)
                      : clfold::detail::make_device_state(one.id())));
  }
  return devices;
}

inline void pause(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

/// Values whose sum depends on the order of the additions.
inline std::vector<float> rough_values(std::size_t count) {
  std::mt19937 random(5);
  std::vector<float> values(count);
  for (float& value : values)
    value = std::ldexp(static_cast<float>(random() % 2001) - 1000,
                       static_cast<int>(random() % 30) - 15);
  return values;
}

/// The job's result, as the one pass of a call.
inline clfold::detail::Partial execute(const clfold::Target& target, const clfold::Options& options,
                                       const clfold::detail::Job& job) {
  using namespace clfold::detail;
  return run_call(Reducer(target, options), 0, [&](Call& call) { return call.run(job); });
}

/// Launches nothing. A partial is a hash of the tree of joins, so any other order gives another.
class ScriptedJob final : public clfold::detail::Job,
                          clfold::detail::Joinable,
                          clfold::detail::Savable {
  using Part = clfold::detail::Part;
  using Partial = clfold::detail::Partial;

 public:
  using Script = std::function<void(const clfold::Device&)>;

  explicit ScriptedJob(std::uint64_t elements, std::uint64_t most = 256)
      : Job(clfold::detail::Type::u64, elements, {}), capacity_(most) {
    joinable = this;
    savable = this;
  }

  /// The right result for `part`, by halving from the top.
  static Partial expected(Part part) {
    if (part.count <= 32) return hash(clfold::detail::cat({part.first, "+", part.count}));
    const std::uint64_t half = std::bit_floor(part.count - 1);
    return hash(expected({part.first, half}) + expected({part.first + half, part.count - half}));
  }

  [[nodiscard]] clfold::ProgramText text(const clfold::Device& /*device*/) const override {
    return {};
  }

  [[nodiscard]] clfold::detail::Owned<clfold::detail::Runner> prepare(
      const clfold::Device& device) const override {
    wait(clfold::detail::Wait::build, on_build, device);
    return clfold::detail::Owned<clfold::detail::Runner>(new ScriptedRunner(*this, device));
  }

  [[nodiscard]] clfold::detail::Owned<clfold::detail::Runner> prepare_on_host(
      const clfold::detail::HostContext& host) const override {
    return prepare(host.device);
  }

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left = hash(left + right);
  }

  [[nodiscard]] clfold::detail::Signature signature() const override {
    return {.name = "scripted", .partial_bytes = 16};
  }

  [[nodiscard]] bool is_sound(const Partial& partial) const override {
    return partial.size() == signature().partial_bytes;
  }
  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    return saved == fresh;
  }

  /// These stand for the driver, and may outlive the job. On the host device, the call waits.
  Script on_build;
  Script on_launch;

 private:
  class ScriptedRunner final : public clfold::detail::Runner {
   public:
    ScriptedRunner(const ScriptedJob& job, clfold::Device device)
        : job_(job), device_(std::move(device)) {}
    [[nodiscard]] std::uint64_t capacity() const override { return job_.capacity_; }
    Partial run(Part part) override {
      wait(clfold::detail::Wait::launch, job_.on_launch, device_);
      return expected(part);
    }

   private:
    const ScriptedJob& job_;
    clfold::Device device_;
  };

  static void wait(clfold::detail::Wait what, const Script& script, const clfold::Device& device) {
    if (!script) return;
    // The host's threads share the job, so one of them alone cannot let go of it.
    if (device.is_host()) {
      script(device);
    } else {
      clfold::detail::wait_for_driver(what, [own = script, &device] { own(device); });
    }
  }

  static Partial hash(const std::string& text) {
    return clfold::detail::hexadecimal(clfold::detail::checksum(text), 16);
  }

  std::uint64_t capacity_;
};

}  // namespace test
