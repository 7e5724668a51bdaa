// `FilterJob` with its definitions, which need the class alone.
#pragma once

#include "clfold/jobs/filter/filter_job.hpp"

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/filter/kernel.hpp"
#endif
