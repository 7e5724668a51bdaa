// The generator that every test must fail.
#pragma once

#include <cstdint>

#include "clfold/random/generator.hpp"

namespace clfold {

/// 0, 1, 2, ... in every stream.
struct Sequential {
  static Value<std::uint64_t> start(const Value<std::uint64_t>& sample) { return sample; }

  static Value<std::uint32_t> next(const Value<std::uint64_t>& /*sample*/,
                                   const Value<std::uint64_t>& block) {
    return detail::low_word(block);
  }
};

}  // namespace clfold
