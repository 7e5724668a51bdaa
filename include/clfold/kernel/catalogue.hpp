// The library's functions by name, for OpenCL C that users write.
#pragma once

#include <string_view>

#include "clfold/core/compiled.hpp"
#include "clfold/core/scalar.hpp"

namespace clfold::detail {

struct Function;

/// The graph of a portable function whose plain name means it in `opencl(...)` text.
template <Real T>
const Function& basic_math_function(std::string_view name);

/// The graph of any portable function.
template <Real T>
const Function& math_function(std::string_view name);

/// The graph of a generator, or of a variate in `T`. All arguments are `uint` words.
///
///   philox, threefry    (block low, block high, sample low, sample high, seed low, seed high)
///                       to four words
///   mwc                 (z, w) to (word, z, w)
///   uniform_float       one word to a uniform; uniform_double takes two
///   exponential_float   one word to an exponential; exponential_double takes two
///   normals_float       two words to two normals; normals_double takes four
template <Real T>
const Function& random_function(std::string_view name);

/// One of the above in both types, or none. Only templates fill one; see core/compiled.hpp.
struct Catalogue {
  const Function& (*in_float)(std::string_view name) = nullptr;
  const Function& (*in_double)(std::string_view name) = nullptr;

  explicit operator bool() const { return in_float != nullptr; }

  [[nodiscard]] const Function& find(std::string_view name, Type type) const {
    return type == Type::f32 ? in_float(name) : in_double(name);
  }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/kernel/math_catalogue.hpp"
#include "clfold/kernel/random_catalogue.hpp"
#endif
