// Chooses between the header-only library and the one that is compiled once.
//
// The larger functions that are not templates are declared with CLFOLD_FUNCTION. Their definitions
// are in a header of their own, which the declaring one includes if CLFOLD_HAS_DEFINITIONS.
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
