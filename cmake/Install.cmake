# Install rules: the headers, the source of clfold::compiled, a CMake package, a pkg-config file and a CPack archive.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/clfold)
install(DIRECTORY include/clfold TYPE INCLUDE)
install(TARGETS clfold EXPORT clfold-targets)
install(EXPORT clfold-targets NAMESPACE clfold:: DESTINATION ${package_folder})

# Every release keeps the programs written for earlier ones working.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/clfold-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES src/clfold.cpp DESTINATION ${CMAKE_INSTALL_DATADIR}/clfold)
install(FILES cmake/clfold-config.cmake cmake/clfold-compiled.cmake cmake/clfold-opencl.cmake
  ${PROJECT_BINARY_DIR}/clfold-config-version.cmake
  DESTINATION ${package_folder})

# Relative, so that the file still works after the prefix has moved.
file(RELATIVE_PATH include_from_pkgconfig
  ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/clfold.pc.in ${PROJECT_BINARY_DIR}/clfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/clfold.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME clfold-${PROJECT_VERSION})
  include(CPack)
endif()
