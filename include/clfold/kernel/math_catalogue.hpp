// The portable functions by name, for OpenCL C that users write.
#pragma once

#include <boost/preprocessor/cat.hpp>
#include <boost/preprocessor/seq/enum.hpp>
#include <string_view>

#include "clfold/kernel/catalogue.hpp"
#include "clfold/kernel/math_names.hpp"
#include "clfold/math/portable.hpp"

namespace clfold::detail {

/// The function that `use` calls when it is traced on values of the types `T`.
template <class... T, class Use>
const Function& function_called_by(const Use& use) {
  Graph graph;
  const Recorder recorder(&graph);
  std::apply(use, inputs<std::tuple<Value<T>...>>());
  return *graph[graph.nodes.back().a].function;
}

template <Real T>
const Function& basic_math_function(std::string_view name) {
  return function_called_by<T, T>([name](const Value<T>& x, const Value<T>& y) {
    if (name == "exp") return clfold::exp(x);
    if (name == "log") return clfold::log(x);
    if (name == "sin") return clfold::sin(x);
    if (name == "cos") return clfold::cos(x);
    if (name == "sinpi") return clfold::sinpi(x);
    if (name == "cospi") return clfold::cospi(x);
    if (name == "pow") return clfold::pow(x, y);
    if (name == "erfc") return clfold::erfc(x);
    if (name == "normal_cdf") return clfold::normal_cdf(x);
    return clfold::inverse_normal_cdf(x);
  });
}

template <Real T>
const Function& math_function(std::string_view name) {
  if (is_basic_math_name(name)) return basic_math_function<T>(name);
#define CLFOLD_ENTRY(r, types, known)                                       \
  if (const char* spelling = BOOST_PP_STRINGIZE(known); name == spelling) { \
    return function_of<Invoke<BOOST_PP_CAT(known, _of) < T>>,               \
           BOOST_PP_SEQ_ENUM(types) > (spelling);                           \
  }
  BOOST_PP_SEQ_FOR_EACH(CLFOLD_ENTRY, (T), CLFOLD_EXTRA_UNARY)
  BOOST_PP_SEQ_FOR_EACH(CLFOLD_ENTRY, (T)(T), CLFOLD_EXTRA_BINARY)
#undef CLFOLD_ENTRY
  return function_of<Invoke<portable::clamp<Value<T>, Value<T>, Value<T>>>, T, T, T>("clamp");
}

#ifdef CLFOLD_COMPILING
template const Function& basic_math_function<float>(std::string_view);
template const Function& basic_math_function<double>(std::string_view);
template const Function& math_function<float>(std::string_view);
template const Function& math_function<double>(std::string_view);
#endif

}  // namespace clfold::detail
