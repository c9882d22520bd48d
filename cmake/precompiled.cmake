# Parses the libraries' common headers once for all targets: that is most of the work in a small
# unit. Only for clang, as GCC would need a copy for each level of optimisation. So it is the GCC
# build that finds a missing #include.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  return()
endif()

find_package(fmt REQUIRED)

# precompile(NAME header...)
#
# A plugin has a C source too, for which CMake wants a C header.
function(precompile name)
  set(empty ${PROJECT_BINARY_DIR}/empty)
  file(CONFIGURE OUTPUT ${empty}.c CONTENT "")
  file(CONFIGURE OUTPUT ${empty}.cpp CONTENT "")
  add_library(${name} OBJECT ${empty}.c ${empty}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE <stddef.h>)
  foreach(header IN LISTS ARGN)
    target_precompile_headers(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

set(common
  algorithm array atomic charconv chrono coroutine deque filesystem fstream functional future list
  map memory mutex optional random ranges set span sstream string thread unordered_map variant
  vector fmt/format.h nlohmann/json.hpp)
precompile(headers_for_code ${common})
if(CULVERT_TESTS)
  find_package(GTest REQUIRED)
  precompile(headers_for_tests ${common} gmock/gmock.h rapidcheck.h)
  target_link_libraries(headers_for_tests PRIVATE GTest::gtest)
endif()

function(reuse_headers_below folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER targets EXCLUDE REGEX "^headers_for_")
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "INTERFACE_LIBRARY|UTILITY")
      continue()
    elseif(target MATCHES "^test_")
      target_precompile_headers(${target} REUSE_FROM headers_for_tests)
    else()
      target_precompile_headers(${target} REUSE_FROM headers_for_code)
    endif()
    # The headers are built for a library, and a program's -fPIE would not match.
    target_compile_options(${target} PRIVATE -fPIC)
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    reuse_headers_below(${below})
  endforeach()
endfunction()

reuse_headers_below(${PROJECT_SOURCE_DIR})
