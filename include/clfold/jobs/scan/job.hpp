// `ScanJob` with its definitions, which need the class alone.
#pragma once

#include "clfold/jobs/scan/scan_job.hpp"

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/scan/kernel.hpp"
#endif
