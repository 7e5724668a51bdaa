// All of clfold except MPI, which is in <clfold/mpi.hpp>.
#pragma once

#include "clfold/runtime/buffer.hpp"
#include "clfold/runtime/discovery.hpp"
#include "clfold/trace/control.hpp"
#include "clfold/version.hpp"
