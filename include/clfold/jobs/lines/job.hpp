// `RowsJob` and `ColumnsJob` with their definitions, which need the classes alone.
#pragma once

#include "clfold/jobs/lines/lines_job.hpp"

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/columns/kernel.hpp"
#include "clfold/jobs/lines/kernel.hpp"
#endif
