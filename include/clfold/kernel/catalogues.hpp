// The library's functions by name, for OpenCL C that users write.
#pragma once

#include <cstdint>
#include <string_view>

#include "clfold/ir/graph.hpp"

namespace clfold::detail {

inline bool is_portable_name(std::string_view name) {
  return contains(" exp log sin cos sinpi cospi pow erfc normal_cdf inverse_normal_cdf ",
                  cat({" ", name, " "}));
}

/// The graph of the portable function `name` for float or double. A template, so that only the
/// programs that ask compile all these functions. Defined in math_catalogue.hpp.
template <class Lazy = void>
const Function& portable_function(std::string_view name, Type type);

/// The graph of the function `name`, or null if there is none. All arguments are `uint` words. A
/// template, so that only the programs that ask compile these functions. Defined in
/// random_catalogue.hpp.
///
///   philox, threefry    (block low, block high, sample low, sample high, seed low, seed high)
///                       to four words
///   mwc                 (z, w) to (word, z, w)
///   uniform_float       one word to a uniform; uniform_double takes two
///   exponential_float   one word to an exponential; exponential_double takes two
///   normals_float       two words to two normals; normals_double takes four
template <class W = std::uint32_t>
const Function* random_function(std::string_view name);

/// Null unless the user asks, because each takes seconds to compile into a program.
struct Catalogues {
  const Function& (*portable)(std::string_view name, Type type) = nullptr;
  const Function* (*random)(std::string_view name) = nullptr;
};

}  // namespace clfold::detail
