# Adds two targets to clfold::clfold. They are built only if something links them, and then with
# that project's compiler and flags. `clfold_source` names the one source file.
#
#   clfold::compiled     the library's larger functions, compiled once
#   clfold::precompiled  the same, and <clfold/clfold.hpp> as each target's precompiled header
get_property(clfold_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(TARGET clfold_compiled OR NOT CXX IN_LIST clfold_languages)
  return()
endif()

add_library(clfold_compiled STATIC EXCLUDE_FROM_ALL ${clfold_source})
add_library(clfold::compiled ALIAS clfold_compiled)
target_link_libraries(clfold_compiled PUBLIC clfold::clfold)
target_compile_definitions(clfold_compiled PUBLIC CLFOLD_COMPILED)
if(MINGW) # Without any inlining, its symbols' names overflow an object file's table.
  target_compile_options(clfold_compiled PRIVATE "$<$<OR:$<CONFIG:>,$<CONFIG:Debug>>:-Og>")
endif()
set_target_properties(clfold_compiled PROPERTIES
  POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)

add_library(clfold_precompiled INTERFACE)
add_library(clfold::precompiled ALIAS clfold_precompiled)
target_link_libraries(clfold_precompiled INTERFACE clfold_compiled)
target_precompile_headers(clfold_precompiled INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:<clfold/clfold.hpp$<ANGLE-R>>")
