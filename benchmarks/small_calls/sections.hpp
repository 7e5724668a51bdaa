// The groups of rows.
#pragma once

#include <cstdint>

namespace speed {

void time_vectors(std::uint64_t seed);
void time_solver();
void time_host();
void time_sharing();
void time_idling();

}  // namespace speed
