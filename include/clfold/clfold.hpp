// All of clfold except MPI, which is in <clfold/mpi.hpp>.
#pragma once

#include "clfold/algorithms/monte_carlo.hpp"
#include "clfold/algorithms/reduce.hpp"
#include "clfold/algorithms/transform.hpp"
#include "clfold/engine/table.hpp"
#include "clfold/random/mwc.hpp"
#include "clfold/random/philox.hpp"
#include "clfold/random/sequential.hpp"
#include "clfold/random/threefry.hpp"
#include "clfold/runtime/buffer.hpp"
#include "clfold/runtime/discovery.hpp"
#include "clfold/trace/control.hpp"
#include "clfold/version.hpp"
