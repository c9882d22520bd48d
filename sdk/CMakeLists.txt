add_library(culvert_sdk INTERFACE)
add_library(culvert::sdk ALIAS culvert_sdk)
set_target_properties(culvert_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(culvert_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

include(cmake/culvert-plugin.cmake)

install(DIRECTORY include/culvert DESTINATION include)
install(DIRECTORY cmake/ DESTINATION lib/cmake/culvert)
install(TARGETS culvert_sdk EXPORT culvert-targets)
install(EXPORT culvert-targets NAMESPACE culvert:: DESTINATION lib/cmake/culvert)
