# A user's project. With CLFOLD_URL it fetches the library; otherwise it finds an installed one.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(CLFOLD_URL)
  include(FetchContent)
  FetchContent_Declare(clfold GIT_REPOSITORY ${CLFOLD_URL} GIT_TAG main)
  FetchContent_MakeAvailable(clfold)
else()
  find_package(clfold 1.0 REQUIRED)
endif()

add_executable(pi pi.cpp)
target_link_libraries(pi PRIVATE clfold::clfold)

foreach(way compiled precompiled)
  add_executable(pi_${way} EXCLUDE_FROM_ALL pi.cpp)
  target_link_libraries(pi_${way} PRIVATE clfold::${way})
endforeach()
