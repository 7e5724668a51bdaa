// The generators and variates by name, for OpenCL C that users write.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "clfold/kernel/catalogue.hpp"
#include "clfold/random/mwc.hpp"
#include "clfold/random/philox.hpp"
#include "clfold/random/threefry.hpp"
#include "clfold/random/variates.hpp"

namespace clfold::detail {

template <Real T>
const Function& random_function(std::string_view name) {
  using W = std::uint32_t;
  const auto uniform = [](auto... words) { return uniform_from<T>({words...}); };
  const auto exponential = [](auto... words) { return exponential_from<T>({words...}); };
  if constexpr (sizeof(T) == 4) {
    const auto mwc = [](auto z, auto w) {
      Mwc::State state{z, w};
      const auto word = Mwc::next(state, {});
      return std::array{word, state[0], state[1]};
    };
    const auto normals = [](auto a, auto b) { return normals_from<T>({a}, {b}); };
    if (name == "philox") return function_of<PhiloxRounds, W, W, W, W, W, W>("philox");
    if (name == "threefry") return function_of<ThreefryRounds, W, W, W, W, W, W>("threefry");
    if (name == "mwc") return function_of<decltype(mwc), W, W>("mwc");
    if (name == "uniform_float") return function_of<decltype(uniform), W>("uniform_float");
    if (name == "normals_float") return function_of<decltype(normals), W, W>("normals_float");
    return function_of<decltype(exponential), W>("exponential_float");
  } else {
    const auto normals = [](auto a, auto b, auto c, auto d) {
      return normals_from<T>({a, b}, {c, d});
    };
    if (name == "uniform_double") return function_of<decltype(uniform), W, W>("uniform_double");
    if (name == "normals_double")
      return function_of<decltype(normals), W, W, W, W>("normals_double");
    return function_of<decltype(exponential), W, W>("exponential_double");
  }
}

#ifdef CLFOLD_COMPILING
template const Function& random_function<float>(std::string_view);
template const Function& random_function<double>(std::string_view);
#endif

}  // namespace clfold::detail
