// The coefficients of Dormand and Prince's Runge-Kutta pair of orders 5 and 4.
#pragma once

#include <array>

namespace dormand_prince {

/// The weights of the slopes so far, for each stage after the first. The last gives the result.
inline constexpr std::array<std::array<float, 6>, 6> stages{{
    {1.F / 5},
    {3.F / 40, 9.F / 40},
    {44.F / 45, -56.F / 15, 32.F / 9},
    {19372.F / 6561, -25360.F / 2187, 64448.F / 6561, -212.F / 729},
    {9017.F / 3168, -355.F / 33, 46732.F / 5247, 49.F / 176, -5103.F / 18656},
    {35.F / 384, 0, 500.F / 1113, 125.F / 192, -2187.F / 6784, 11.F / 84},
}};

/// The weights of all seven slopes in the difference between the two orders.
inline constexpr std::array<float, 7> errors{
    71.F / 57600, 0, -71.F / 16695, 71.F / 1920, -17253.F / 339200, 22.F / 525, -1.F / 40};

}  // namespace dormand_prince
