// The library's definitions, for programs that define CLFOLD_COMPILED.
#define CLFOLD_COMPILING
#include "clfold/clfold.hpp"
