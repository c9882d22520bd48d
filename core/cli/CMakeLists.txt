find_package(CLI11 REQUIRED)

core_library(
  SOURCES admin_commands.cpp arguments.cpp commands.cpp new_plugin.cpp plugin_commands.cpp
          process.cpp provided_command.cpp
  USES culvert_admin culvert_client culvert_server
  LIBRARIES CLI11::CLI11 culvert::admin_client nlohmann_json::nlohmann_json)
target_compile_definitions(culvert_cli PRIVATE
  CULVERT_VERSION="${PROJECT_VERSION}" CULVERT_PLUGIN_DIR="${CULVERT_PLUGIN_DIR}")

add_executable(culvert main.cpp)
target_link_libraries(culvert PRIVATE culvert_cli)
set_target_properties(culvert PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS culvert RUNTIME DESTINATION bin)
