# The templates and examples, built here under this tree's warnings, sanitizers and linter.
# tests/e2e/test_sdk.py builds them as an outsider does.
foreach(folder templates/c templates/cpp
               examples/auth-password examples/minecraft examples/transport-masked)
  string(MAKE_C_IDENTIFIER ${folder} target)
  set(source ${PROJECT_SOURCE_DIR}/sdk/${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${source}/*.c ${source}/*.cpp)
  list(REMOVE_ITEM sources ${source}/plugin_test.cpp)
  culvert_add_plugin(${target}
    MANIFEST ${source}/manifest.json SCHEMA ${source}/schema.json SOURCES ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${target})
  # The C template has the C++ one's test.
  if(NOT folder STREQUAL templates/c)
    culvert_add_plugin_test(${target}_test PLUGIN ${target} SOURCES ${source}/plugin_test.cpp)
  endif()
endforeach()

culvert_add_plugin(probe MANIFEST probe.json SOURCES probe.cpp)
unit_tests(test_host SOURCES test_host_test.cpp LIBRARIES culvert::sdk ${CMAKE_DL_LIBS})
target_compile_definitions(test_test_host PRIVATE PROBE_FILE="$<TARGET_FILE:probe>")
add_dependencies(test_test_host probe)
