find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# unit_tests(NAME SOURCES file... [LIBRARIES target...])
#
# One test program. CULVERT_PLUGINS is the folder of the built plugins, and CULVERT_SOURCE the
# root of the source tree. Property tests get a fixed seed.
function(unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main rapidcheck)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE
    CULVERT_PLUGINS="${PROJECT_BINARY_DIR}/${CULVERT_PLUGIN_DIR}"
    CULVERT_SOURCE="${PROJECT_SOURCE_DIR}")
  target_compile_options(test_${name} PRIVATE -O0) # Halves the time that tests take to build.
  add_dependencies(test_${name} plugins)
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST
    PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM lists ${CMAKE_CURRENT_LIST_FILE})
if(CULVERT_SANITIZE STREQUAL thread)
  # These start no thread.
  list(FILTER lists EXCLUDE REGEX "/tests/(core/config|plugins/toml)/CMakeLists.txt$")
endif()
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
