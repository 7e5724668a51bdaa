// A cell is one call, in one type and at one size, as the library and its peer make it.
#pragma once

#include <clfold/clfold.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "../support/outcome.hpp"
#include "../support/seeded.hpp"
#include "constants.hpp"

namespace speed {

/// The same inputs on the host and on the device, and each side's outputs. Cells refer to it.
template <class T>
struct CellData {
  CellData(const clfold::Device& on, clfold::Place place, std::uint64_t seed, std::size_t count)
      : device(on),
        options{.place = place},
        size(count),
        host_x(seeded_values<T>(seeded_bits(seed, 0), size)),
        host_y(seeded_values<T>(seeded_bits(seed, 1), size)),
        host_keys(seeded_keys(seeded_bits(seed, 2), size)),
        host_out(size),
        host_order(size),
        x(on, host_x),
        y(on, host_y),
        keys(on, host_keys),
        out(on, size),
        order(on, size) {}

  static Aligned<std::int32_t> seeded_keys(std::uint64_t seed, std::size_t count) {
    Aligned<std::int32_t> drawn(count);
    for (std::size_t i = 0; i < count; ++i) {
      drawn[i] = static_cast<std::int32_t>(seeded_bits(seed, i) % CallConstants::keys);
    }
    return drawn;
  }

  clfold::Device device;
  clfold::Options options;
  std::size_t size;
  Aligned<T> host_x, host_y;
  Aligned<std::int32_t> host_keys;
  Aligned<T> host_out;
  Aligned<std::uint64_t> host_order;
  clfold::Buffer<T> x, y;
  clfold::Buffer<std::int32_t> keys;
  clfold::Buffer<T> out;
  clfold::Buffer<std::uint64_t> order;
};

struct Cell {
  std::string call;
  double tolerance;  ///< Of the relative difference between the sides' results.
  KeptCall ours;
  KeptCall peer;
};

template <class T>
std::vector<Cell> reduction_cells(CellData<T>& data);
template <class T>
std::vector<Cell> model_cells(CellData<T>& data);
template <class T>
std::vector<Cell> key_cells(CellData<T>& data);
template <class T>
std::vector<Cell> order_cells(CellData<T>& data);

}  // namespace speed
