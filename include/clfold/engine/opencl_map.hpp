// Release 1.0 had this header. What it declared has moved.
#pragma once

#include "clfold/clfold.hpp"
