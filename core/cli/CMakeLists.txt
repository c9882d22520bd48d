find_package(CLI11 REQUIRED)

core_library(
  SOURCES arguments.cpp commands.cpp process.cpp
  USES culvert_client culvert_server
  LIBRARIES CLI11::CLI11)
target_compile_definitions(culvert_cli PRIVATE
  CULVERT_VERSION="${PROJECT_VERSION}" CULVERT_PLUGIN_DIR="${CULVERT_PLUGIN_DIR}")

add_executable(culvert main.cpp)
target_link_libraries(culvert PRIVATE culvert_cli)
set_target_properties(culvert PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS culvert RUNTIME DESTINATION bin)
