// Gives CMake a target that owns the precompiled form of test.hpp.
