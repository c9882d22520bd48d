cmake_minimum_required(VERSION 3.25)
project(culvert VERSION 0.1.0 DESCRIPTION "Makes services behind NAT reachable" LANGUAGES C CXX)

option(CULVERT_TESTS "Build the tests" ON)
option(CULVERT_BENCH "Build the benchmark's load generator" ON)
option(CULVERT_WERROR "Treat warnings as errors" OFF)
set(CULVERT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/compiler.cmake)

# The build tree has the shape of an install, so the program finds its plugins in both.
set(CULVERT_PLUGIN_DIR lib/culvert/plugins)

add_subdirectory(sdk)
add_subdirectory(core)
add_subdirectory(plugins)
if(CULVERT_BENCH)
  add_subdirectory(bench)
endif()
if(CULVERT_BENCH OR CULVERT_TESTS)
  add_subdirectory(bench/link)
endif()
if(CULVERT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/precompiled.cmake)

install(DIRECTORY schemas DESTINATION share/culvert)
install(FILES LICENSE README.md DESTINATION share/doc/culvert)
