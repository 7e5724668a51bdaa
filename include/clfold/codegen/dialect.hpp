// What a device's compiler takes, and what it needs. runtime/quirks.hpp decides.
#pragma once

#include <cstdint>

namespace clfold::detail {

/// Which of a function's forms a device gets.
enum class Dialect : std::uint8_t {
  generic,
  cpu,  // Clang's extensions, on a CPU.
  ptx,  // Inline PTX.
};

/// Who rounds float quotients and square roots.
enum class Rounding : bool { driver, library };

}  // namespace clfold::detail
