// Instances of templates that the compiled library holds, so that users' files need not make them.
#pragma once

#ifdef CLFOLD_COMPILING
#define CLFOLD_INSTANCE(...) template __VA_ARGS__;
#elif defined(CLFOLD_COMPILED)
#define CLFOLD_INSTANCE(...) extern template __VA_ARGS__;
#else
#define CLFOLD_INSTANCE(...)
#endif

/// For a function that is not overloaded, and whose return type is not `auto`.
#define CLFOLD_FUNCTION_INSTANCE(...) CLFOLD_INSTANCE(decltype(__VA_ARGS__) __VA_ARGS__)

/// Those of a function whose last template parameter is the floating type.
#define CLFOLD_REAL_INSTANCES(name, ...)                           \
  CLFOLD_FUNCTION_INSTANCE(name<__VA_ARGS__ __VA_OPT__(, ) float>) \
  CLFOLD_FUNCTION_INSTANCE(name<__VA_ARGS__ __VA_OPT__(, ) double>)
