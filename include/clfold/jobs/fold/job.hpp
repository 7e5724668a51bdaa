// `FoldJob` with its definitions, which need the class alone.
#pragma once

#include "clfold/jobs/fold/fold_job.hpp"

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/fold/host.hpp"
#include "clfold/jobs/fold/kernel.hpp"
#endif
