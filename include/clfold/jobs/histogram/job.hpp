// `HistogramJob` with its definitions, which need the class alone.
#pragma once

#include "clfold/jobs/histogram/histogram_job.hpp"

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/histogram/host.hpp"
#include "clfold/jobs/histogram/kernel.hpp"
#endif
