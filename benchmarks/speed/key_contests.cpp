// Tallies against float additions, and rows, segments and columns against a plain sum.
#include <algorithm>
#include <cmath>
#include <random>

#include "contest.hpp"
#include "key_peers.hpp"
#include "order_peers.hpp"

namespace speed {
namespace {

using namespace clfold;

enum class Order : std::uint8_t { uniform, sorted, skewed, one };

/// Skewed keys follow Zipf's law, and the frequent ones lie all over the range.
Rivals tally(const Device& device, std::uint32_t count, Order order, bool sorts) {
  const auto data = std::make_shared<KeyedValues>(KeyedValues{{}, values_for(device), count});
  const std::uint64_t size = data->values.size();
  const auto key_of = [&](auto& rng) {
    const auto uniform = cast<std::uint32_t>(rng.uniform() * count);
    const auto rank = cast<std::uint64_t>(exp(rng.uniform() * std::log(count + 1.0))) - 1;
    return select(
        order == Order::uniform, uniform,
        select(order == Order::skewed, cast<std::uint32_t>((rank * 7919 + 1) % count),
               select(order == Order::one, 1U, cast<std::uint32_t>(rng.index() * count / size))));
  };
  const auto keys =
      Transform<std::uint32_t>{device}(draw_as<double>(samples(size, Philox{1})), key_of);
  data->keys = keys.to_vector();
  double exact = 0;
  for (std::size_t i = 0; i < size; ++i) exact += data->keys[i] == 1 ? data->values[i] : 0;
  const Buffer values = buffer_for(device);
  Rivals rivals{[=] { return Tally<float>{device}(zip(keys, values), count).sums[1]; },
                [=] { return openmp::tally(*data); }, exact, 8.0 * static_cast<double>(size)};
#ifdef CLFOLD_CUDA_PEERS
  if (device.is_gpu()) rivals.peer = sorts ? cuda::by_key(*data) : cuda::tally(*data);
#endif
  if (sorts) rivals.ours = [=] { return Sum<float>{device}.by_key(zip(keys, values)).values[1]; };
  return rivals;
}

enum class Lines : std::uint8_t { rows, segments, few_columns, short_columns, lopsided, mixed };

/// Segments have random lengths around `length`.
Buffer<std::uint32_t> offsets_for(const Device& device, Lines lines, std::uint32_t length) {
  const auto size = static_cast<std::uint32_t>(size_for(device));
  std::vector<std::uint32_t> offsets{0};
  if (lines == Lines::lopsided) offsets = {0, 0, 1, size};
  std::minstd_rand random(1);
  while (offsets.back() != size) {
    const auto word = static_cast<std::uint32_t>(random());
    const std::uint32_t next = lines == Lines::mixed ? word % (1U << (word >> 22U) % 19)
                                                     : length / 2 + word % (length + 1);
    offsets.push_back(std::min(offsets.back() + next, size));
  }
  return {device, offsets};
}

Rivals each_line(const Device& device, Lines lines, std::uint32_t length) {
  const Buffer values = buffer_for(device);
  const Sum<float> sum{device};
  const std::size_t count = lines == Lines::few_columns ? length : values.size() / length;
  Run ours;
  if (lines == Lines::rows) {
    ours = [=, out = Buffer<float>(device, count)] {
      return sum.rows_into(out, values, length), 0;
    };
  } else if (lines == Lines::few_columns || lines == Lines::short_columns) {
    ours = [=, out = Buffer<float>(device, count)] {
      return sum.columns_into(out, values, count), 0;
    };
  } else {
    const Buffer offsets = offsets_for(device, lines, length);
    ours = [=, out = Buffer<float>(device, offsets.size() - 1)] {
      return sum.segments_into(out, values, offsets), 0;
    };
  }
  return {.ours = ours,
          .peer = [=] { return sum(values); },
          .bytes = 4.0 * static_cast<double>(values.size()),
          .is_own_peer = true};
}

std::vector<Contest> contests(const std::string& device) {
  const bool gpu = device == "gpu";
  std::vector<Contest> all;
  const auto keyed = [&](const std::string& work, std::uint32_t count, Order order, double must,
                         double goal) {
#ifndef CLFOLD_CUDA_PEERS
    if (gpu) return;
#endif
    all.push_back({device, "tally, " + work, gpu ? "float atomics" : "OpenMP", must, goal,
                   [=](const Device& on) { return tally(on, count, order, false); }});
  };
  keyed("1,000 keys", 1000, Order::uniform, gpu ? 1 : 0.6, gpu ? 1.2 : 1);
  keyed("1,000 keys, sorted", 1000, Order::sorted, 0, 0);
  keyed("1,000 keys, skewed", 1000, Order::skewed, 0, 0);
  keyed("10^6 keys", 1'000'000, Order::uniform, gpu ? 0.85 : 0.6, gpu ? 1.1 : 1);
  keyed("10^6 keys, sorted", 1'000'000, Order::sorted, 0, 0);
  keyed("10^6 keys, skewed", 1'000'000, Order::skewed, 0, 0);
  keyed("10^6 keys, one hot", 1'000'000, Order::one, 0, 0);
#ifdef CLFOLD_CUDA_PEERS
  for (const std::uint32_t count : {1000U, 1'000'000U}) {
    if (!gpu) break;
    all.push_back({device, count == 1000 ? "by_key, 1,000 keys" : "by_key, 10^6 keys", "CUB", 0.9,
                   1.5, [=](const Device& on) { return tally(on, count, Order::uniform, true); }});
  }
#endif
  const auto divided = [&](const std::string& work, Lines lines, std::uint32_t length) {
    const bool has_target = lines != Lines::lopsided && lines != Lines::mixed;
    const double must = length == 8 ? 0.4 : 0.7;
    const double goal = length == 8 ? 0.8 : 0.95;
    all.push_back({device, work, "a plain sum", has_target ? must : 0, has_target ? goal : 0,
                   [=](const Device& on) { return each_line(on, lines, length); }});
  };
  for (const std::uint32_t length : {1024U, 8U}) {
    const std::string number = length == 8 ? "8" : "1,024";
    divided("rows of " + number, Lines::rows, length);
    divided("segments of about " + number, Lines::segments, length);
    divided("columns of " + number, Lines::short_columns, length);
    divided(number + " columns", Lines::few_columns, length);
  }
  divided("segments of 0, 1 and the rest", Lines::lopsided, 1);
  divided("segments of 0 to 2^18", Lines::mixed, 1);
  return all;
}

const bool entered = enter("By key", contests("cpu")) && enter("By key", contests("gpu"));

}  // namespace
}  // namespace speed
