culvert_add_plugin(fixture_courier
  MANIFEST ../client/courier/manifest.json SCHEMA ../client/courier/schema.json
  SOURCES ../client/courier/courier.cpp)
set_target_properties(fixture_courier PROPERTIES LIBRARY_OUTPUT_DIRECTORY plugins)

find_package(nlohmann_json REQUIRED)

# From messages up to whole sessions, in one program because each costs time to link.
unit_tests(session
  SOURCES control_test.cpp routes_test.cpp ../client/client_test.cpp ../client/health_test.cpp
    ../wire/wire_test.cpp
  LIBRARIES test_support culvert_client culvert_server nlohmann_json::nlohmann_json)
target_compile_definitions(test_session PRIVATE
  COURIER_FOLDER="$<TARGET_FILE_DIR:fixture_courier>")
add_dependencies(test_session fixture_courier)
