find_package(nlohmann_json 3.11 REQUIRED)

culvert_add_plugin(fixture_beacon
  MANIFEST fixtures/manifest.json SCHEMA fixtures/schema.json SOURCES fixtures/beacon.cpp)

# Objects, so that this `culvert::host` is linked in place of the program's.
add_library(plugin_test_support OBJECT support.cpp)
target_link_libraries(plugin_test_support PUBLIC culvert_plugin nlohmann_json::nlohmann_json)
target_include_directories(plugin_test_support PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(plugin_test_support PRIVATE -O0) # As for the tests themselves.
target_compile_definitions(plugin_test_support PRIVATE
  BEACON_PLUGIN="$<TARGET_FILE:fixture_beacon>"
  TRIAL_PROGRAM="${CMAKE_CURRENT_BINARY_DIR}/fixture_trial")

add_executable(fixture_trial fixtures/trial_program.cpp)
target_link_libraries(fixture_trial PRIVATE plugin_test_support)

unit_tests(plugin
  SOURCES catalog_test.cpp retired_test.cpp trial_test.cpp values_test.cpp
  LIBRARIES plugin_test_support)
add_dependencies(test_plugin fixture_beacon fixture_trial)
