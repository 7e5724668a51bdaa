// Sets aside the macros of <windows.h> that have the names of functions. Each header that users
// include starts with this one and ends with restore_macros.hpp, so neither has `#pragma once`.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
