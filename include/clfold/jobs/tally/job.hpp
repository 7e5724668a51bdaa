// `TallyJob` with its definitions, which need the class alone.
#pragma once

#include "clfold/jobs/tally/tally_job.hpp"

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/tally/kernel.hpp"
#include "clfold/jobs/tally/totals.hpp"
#endif
