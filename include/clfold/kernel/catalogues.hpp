// The library's functions by name, for OpenCL C that users write.
#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <cstdint>
#include <string_view>

#include "clfold/ir/graph.hpp"

namespace clfold::detail {

// clang-format off
#define CLFOLD_FURTHER_UNARY                                                                 \
  (tan)(asin)(acos)(atan)(sinh)(cosh)(tanh)(asinh)(acosh)(atanh)(exp2)(expm1)(log2)(log10) \
  (log1p)(cbrt)(erf)(lgamma)(tgamma)(round)
#define CLFOLD_FURTHER_BINARY (atan2)(hypot)(fmod)(copysign)
// clang-format on

/// The functions whose plain names mean the portable ones in `opencl(...)` text.
inline bool is_portable_name(std::string_view name) {
  return contains(" exp log sin cos sinpi cospi pow erfc normal_cdf inverse_normal_cdf ",
                  cat({" ", name, " "}));
}

/// The rest, whose plain names are the driver's.
inline bool is_further_name(std::string_view name) {
#define CLFOLD_WORD(r, data, known) BOOST_PP_STRINGIZE(known) " "
  return contains(
      " clamp " BOOST_PP_SEQ_FOR_EACH(CLFOLD_WORD, ~, CLFOLD_FURTHER_UNARY CLFOLD_FURTHER_BINARY),
      cat({" ", name, " "}));
#undef CLFOLD_WORD
}

/// NAME, if `token` is `clfold_NAME` for any portable function, and otherwise nothing.
inline std::string_view prefixed_math_name(std::string_view token) {
  const std::string_view name = token.starts_with("clfold_") ? token.substr(7) : "";
  return !name.empty() && (is_portable_name(name) || is_further_name(name)) ? name : "";
}

/// The graph of the portable function `name` for float or double. A template, so that only the
/// programs that ask compile all these functions. Defined in math_catalogue.hpp.
template <class Lazy = void>
const Function& portable_function(std::string_view name, Type type);

/// The same for the further functions too, which take some seconds more to compile.
template <class Lazy = void>
const Function& any_portable_function(std::string_view name, Type type);

using MathCatalogue = const Function& (*)(std::string_view name, Type type);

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
  MathCatalogue portable = nullptr;
  const Function* (*random)(std::string_view name) = nullptr;
};

}  // namespace clfold::detail
