// Sets aside the macros of <windows.h> whose names the library uses. Each header that users include
// starts with this one and ends with restore_macros.hpp, so neither has `#pragma once`.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("near")
#pragma push_macro("far")
#pragma push_macro("small")
#pragma push_macro("BitTest")
#undef min
#undef max
#undef near
#undef far
#undef small
#undef BitTest
