// Chooses between the header-only library and the one that is compiled once.
//
// A function that is declared with CLFOLD_FUNCTION is defined in another header, which the
// declaring one includes if CLFOLD_HAS_DEFINITIONS.
//
// Every header-only file parses all definitions, and compiles those that its calls can reach. These
// things are done for that cost alone. Each saves a twentieth or more of one reduction's time with
// GCC at -O2, and no other is worth its obscurity.
//
// - CLFOLD_BEGIN_COLD and CLFOLD_BEGIN_WARM, below, with `Owned`.
// - Large, optional parts are reached through a pointer that only their users set:
//   `Graph::differentiate` for derivatives, and an `Executor` for threads and checkpoints.
// - What instantiates every math function is behind a template: `Rules` for derivatives, and a
//   `Catalogue` for users' OpenCL text.
// - std_complex.hpp names `std::complex` without <complex>.
#pragma once

#ifndef CLFOLD_COMPILED
#define CLFOLD_FUNCTION inline
#define CLFOLD_HAS_DEFINITIONS 1
#elif defined(CLFOLD_COMPILING)
#define CLFOLD_FUNCTION
#define CLFOLD_HAS_DEFINITIONS 1
#else
#define CLFOLD_FUNCTION
#define CLFOLD_HAS_DEFINITIONS 0
#endif

// These open and close `namespace clfold::detail` in headers of definitions. Header-only, they
// lower the optimisation of code that runs once for each program (cold) or each call (warm); code
// that runs for each element uses neither. That also keeps GCC from compiling every class that a
// virtual call there might reach. So a virtual call that reaches much code, such as every job's
// text, belongs in one.
#if defined(CLFOLD_COMPILED) || !defined(__OPTIMIZE__)
#define CLFOLD_BEGIN_COLD namespace clfold::detail {
#define CLFOLD_BEGIN_WARM namespace clfold::detail {
#define CLFOLD_END }
#elif defined(__clang__)
#define CLFOLD_BEGIN_COLD _Pragma("clang optimize off") namespace clfold::detail {
#define CLFOLD_BEGIN_WARM namespace clfold::detail {
#define CLFOLD_END \
  }                \
  _Pragma("clang optimize on")
#else
#define CLFOLD_BEGIN_COLD \
  _Pragma("GCC push_options") _Pragma("GCC optimize(\"Og\")") namespace clfold::detail {
#define CLFOLD_BEGIN_WARM \
  _Pragma("GCC push_options") _Pragma("GCC optimize(\"O1\")") namespace clfold::detail {
#define CLFOLD_END \
  }                \
  _Pragma("GCC pop_options")
#endif
