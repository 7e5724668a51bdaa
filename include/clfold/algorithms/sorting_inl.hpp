// The definitions for sorting.hpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>

#include "clfold/algorithms/sorting.hpp"
#include "clfold/jobs/sort/host.hpp"
#include "clfold/jobs/sort/kernel.hpp"
#include "clfold/jobs/sort/network.hpp"
#include "clfold/runtime/workspace.hpp"
#include "clfold/schedule/place.hpp"

namespace clfold::detail {

/// The buffer that a map's output is a plain copy of, if there is one.
inline Destination buffer_behind(const Graph& map, std::size_t output, const Device& device) {
  const Node& node = map[map.outputs[output]];
  if (node.code != Code::load) return {};
  const Array& array = map.arrays[node.data];
  if (array.home == nullptr || !share_context(*array.home, device) || array.has_records ||
      array.seam != nullptr)
    return {};
  check_faults(map);
  return {array.memory, array.offset};
}

/// Lets a sort be cancelled between its passes. Where it `tells`, each counts in the progress as
/// one over all elements.
inline void watch_passes(SortWork& work, Call& call, bool tells = true) {
  work.after_pass = [&call, count = tells ? work.count : 0](unsigned done, unsigned all) {
    if (count != 0) {
      call.progress().expect(count * (all - done + 1));
      call.progress().advance(0, count, true);
    }
    if (done == all || !call.options().stop.requested()) return;
    fail<Cancelled>({"the call was cancelled after ", done, " of ", all, " passes of a sort"});
  };
}

/// A sort cannot move from the host to a program once it has begun.
template <class Kind>
SortWork::Sorted run_sort(const Kind& job, const Call& call, Workspace& space) {
  const Device& device = call.device();
  const SortWork& work = job.work;
  const Place place = place_on(device, job, Placing(call.options()));
  if (place == Place::device) return job.sort(device, space);
  if (place == Place::host) return HostSort(work, device).sort(space);
  const std::shared_ptr<ProgramOrder> order = ProgramOrder::of(job, device);
  const double seconds = HostSort::seconds(work, device);
  const Effort effort(job);
  if (!order->is_ready()) order->consider(job, device, effort, seconds);
  if (seconds > effort.building(device)) order->wait();
  if (order->is_ready()) return job.sort(device, space);
  order->charge(seconds);
  return HostSort(work, device).sort(space);
}

CLFOLD_FUNCTION void sort_into(Call& call, TransformJob& job, const Destination& out,
                               std::uint64_t rows, bool positions, bool descending) {
  if (job.count == 0) return;
  Workspace space(call.device());
  SortWork work{.key = job.type,
                .value_bytes = positions ? 8U : 0U,
                .count = job.count,
                .rows = rows,
                .descending = descending,
                .launch = job.launch};
  (positions ? work.out.values : work.out.keys) = out;
  if (call.is_plain()) work.in.keys = buffer_behind(job.map, 0, call.device());
  if (work.in.keys.memory == nullptr) {
    work.in.keys = positions ? Destination{space.take(job.count * size_of(job.type))} : out;
    job.destinations.push_back(work.in.keys);
    if (job.in_place) prepare_to_overwrite(call, job);
    call.run(job);
    watch_passes(work, call);
  }
  if (const NetworkSort network(work); network.suits(call.device())) {
    run_sort(network, call, space);
  } else {
    run_sort(RadixSort(work, call.device()), call, space);
  }
}

/// The bit in which an integer differs from its rank.
inline std::uint64_t sign_of(Type key) {
  return is_signed_integer(key) ? std::uint64_t{1} << (8 * size_of(key) - 1) : 0;
}

/// Judges by the first keys. A wrong guess costs only time.
inline bool suits_wide_digit(const SortWork& work, const Destination& keys, const Device& device) {
  constexpr std::size_t sample = 1024;
  if (work.count <= 4 * sample || !has_gpu_shape(work.launch, device)) return false;
  const std::size_t size = size_of(work.key);
  std::string bytes(sample * size, '\0');
  read(device, *keys.memory, keys.offset * size, bytes.size(), bytes.data());
  std::uint64_t least = ~std::uint64_t{0};
  std::uint64_t most = 0;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    std::uint64_t key = 0;
    std::memcpy(&key, &bytes[at], size);
    least = std::min(least, key ^ sign_of(work.key));
    most = std::max(most, key ^ sign_of(work.key));
  }
  return most - least >= 256 && (most - least) >> SortWork::wide_digit == 0;
}

CLFOLD_FUNCTION SortedByKey::SortedByKey(Call& call, TransformJob& job, Type key_type)
    : space_(new Workspace(call.device())) {
  std::vector<Destination> fields;
  bool are_there = call.is_plain();
  for (std::size_t i = 0; i < job.map.outputs.size(); ++i) {
    fields.push_back(buffer_behind(job.map, i, call.device()));
    are_there = are_there && fields[i].memory != nullptr;
  }
  if (!are_there) {
    for (std::size_t i = 0; i < fields.size(); ++i)
      fields[i] = {space_->take(job.count * size_of(i == 0 ? key_type : job.type))};
    job.destinations = fields;
    call.run(job);
  }
  call.keep_to_first_device();
  call.close_report();
  // Sorting the keys again for each further value is quicker than gathering those.
  SortWork work{.key = key_type,
                .value_bytes = size_of(job.type),
                .count = job.count,
                .launch = job.launch,
                .only_groups = true};
  work.suits_wide_digit = suits_wide_digit(work, fields[0], call.device());
  watch_passes(work, call, false);
  SortWork::Sorted end;
  for (std::size_t i = 1; job.count != 0 && i < fields.size(); ++i) {
    work.in = {fields[0], fields[i]};
    const bool is_last = i + 1 == fields.size();
    work.out = !are_there && is_last ? work.in : SortWork::Arrays{end.arrays.keys, {}};
    end = run_sort(RadixSort(work, call.device()), call, *space_);
    fields[i] = end.arrays.values;
  }
  fields[0] = end.arrays.keys;
  range = end.range;
  least = end.least ^ sign_of(key_type);
  if (!end.counts.empty()) offsets.push_back(0);
  for (std::size_t i = 0; i < end.counts.size(); ++i) {
    if (end.counts[i] == 0) continue;
    keys.push_back(least + i);
    offsets.push_back(offsets.back() + end.counts[i]);
  }
  for (const Destination& field : fields) {
    const RawBuffer* own = space_->find(field.memory);
    sorted.push_back(own != nullptr ? *own : take(0));
  }
}

CLFOLD_FUNCTION RawBuffer SortedByKey::take(std::uint64_t bytes) const {
  return space_->buffer(bytes);
}

}  // namespace clfold::detail
