// The generators and variates by name, for OpenCL C that users write.
#pragma once

#include <string_view>

#include "clfold/kernel/catalogues.hpp"
#include "clfold/random/mwc.hpp"
#include "clfold/random/threefry.hpp"
#include "clfold/random/variates.hpp"

namespace clfold::detail {

template <class W>
const Function* random_function(std::string_view name) {
  using V = Value<W>;
  using Float = std::conditional_t<sizeof(W) == 4, float, void>;
  using Double = std::conditional_t<sizeof(W) == 4, double, void>;
  const auto mwc = [](V z, V w) {
    Mwc::State state{z, w};
    const V word = Mwc::next(state, {});
    return std::array{word, state[0], state[1]};
  };
  const auto uniform_float = [](V a) { return uniform_from<Float>({a}); };
  const auto uniform_double = [](V a, V b) { return uniform_from<Double>({a, b}); };
  const auto exponential_float = [](V a) { return exponential_from<Float>({a}); };
  const auto exponential_double = [](V a, V b) { return exponential_from<Double>({a, b}); };
  const auto normals_float = [](V a, V b) { return normals_from<Float>({a}, {b}); };
  const auto normals_double = [](V a, V b, V c, V d) {
    return normals_from<Double>({a, b}, {c, d});
  };
  if (name == "philox") return &function_of<PhiloxRounds, W, W, W, W, W, W>("philox");
  if (name == "threefry") return &function_of<ThreefryRounds, W, W, W, W, W, W>("threefry");
#define CLFOLD_ENTRY(body, ...) \
  if (name == #body) return &function_of<std::remove_const_t<decltype(body)>, __VA_ARGS__>(#body)
  CLFOLD_ENTRY(mwc, W, W);
  CLFOLD_ENTRY(uniform_float, W);
  CLFOLD_ENTRY(uniform_double, W, W);
  CLFOLD_ENTRY(exponential_float, W);
  CLFOLD_ENTRY(exponential_double, W, W);
  CLFOLD_ENTRY(normals_float, W, W);
  CLFOLD_ENTRY(normals_double, W, W, W, W);
#undef CLFOLD_ENTRY
  return nullptr;
}

}  // namespace clfold::detail
