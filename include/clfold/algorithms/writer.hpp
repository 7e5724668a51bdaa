// What the calls share whose results stay in buffers.
#pragma once

#include <concepts>
#include <utility>
#include <vector>

#include "clfold/jobs/transform/job.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

struct ResultWriter;

/// As a `Reducer`, but not for a cluster, since the buffers are on one device.
class Writer : protected Reducer {
 public:
  Writer() = default;
  explicit Writer(Device device) : Reducer(std::move(device)) {}
  template <std::same_as<std::vector<Device>> Devices>
  explicit Writer(const Devices& devices) : Reducer(devices) {}
  explicit Writer(Options options) : Reducer(std::move(options)) {}
  explicit Writer(Device device, Options options)
      : Reducer(std::move(device), std::move(options)) {}
  template <std::same_as<std::vector<Device>> Devices>
  explicit Writer(const Devices& devices, Options options) : Reducer(devices, std::move(options)) {}

  using Reducer::device;

 private:
  friend struct ResultWriter;
};

template <class X>
inline constexpr bool is_buffers = is_buffer<X>;
template <class B, std::size_t K>
inline constexpr bool is_buffers<std::array<B, K>> = is_buffers<B>;
template <class... B>
inline constexpr bool is_buffers<std::tuple<B...>> = (is_buffers<B> && ...);

/// What may follow a call's source: a map, buffers to write into, or both.
template <class... More>
inline constexpr bool are_map_and_output = sizeof...(More) == 0;
template <class X>
inline constexpr bool are_map_and_output<X> = Map<X> || is_buffers<X>;
template <class M, class Out>
inline constexpr bool are_map_and_output<M, Out> = Map<M> && is_buffers<Out>;

template <class... More>
concept MapAndOutput = are_map_and_output<More...>;

/// Stands for the buffers of a call that makes its own.
struct NoOutput {};

/// The buffers that a call was given, or else those that `make()` gives.
template <class Out, class Make>
auto given_or(const Out& given, const Make& make) {
  if constexpr (std::is_same_v<Out, NoOutput>) {
    return make();
  } else {
    return given;
  }
}

/// `use(map, out)`, with `Identity` and `NoOutput` for what is not given.
template <class Use, class... More>
auto with_map_and_output(const Use& use, More&... more) {
  Identity same;  // NOLINT(misc-const-correctness): a map may be called as it is.
  if constexpr (sizeof...(More) == 2) {
    return use(more...);
  } else if constexpr (sizeof...(More) == 0) {
    return use(same, NoOutput{});
  } else if constexpr ((is_buffers<More> && ...)) {
    return use(same, more...);
  } else {
    return use(more..., NoOutput{});
  }
}

/// For a job that will write over its input. It runs the map first, so that a fault leaves that
/// input whole.
inline void prepare_to_overwrite(Call& call, const Job& job) {
  // If a device failed, another could not compute its half-written piece again.
  call.keep_to_first_device();
  if (!job.map.can_fault) return;
  Call::will_wait();
  TransformJob dry_run(job.type, job.count, job.launch, call.device());
  dry_run.map = Graph(job.map);
  dry_run.map.keep_only_position();
  dry_run.has_only_effects = true;
  call.run(dry_run, aside);
}

inline void refuse_checkpoint(const Options& options, const char* call) {
  if (options.checkpoint.path().empty()) return;
  fail<InvalidArgument>({call, " takes no checkpoint, since it makes several passes"});
}

}  // namespace clfold::detail
