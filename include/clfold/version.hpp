// The library's version. CMake reads it from here.
#pragma once

#define CLFOLD_VERSION_MAJOR 1
#define CLFOLD_VERSION_MINOR 2
#define CLFOLD_VERSION_PATCH 0

/// 10203 for version 1.2.3.
#define CLFOLD_VERSION \
  (CLFOLD_VERSION_MAJOR * 10000 + CLFOLD_VERSION_MINOR * 100 + CLFOLD_VERSION_PATCH)
