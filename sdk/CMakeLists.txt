add_library(culvert_sdk INTERFACE)
add_library(culvert::sdk ALIAS culvert_sdk)
set_target_properties(culvert_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(culvert_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

include(cmake/culvert-plugin.cmake)

# The support libraries. Templates and examples are a level deeper, and are projects of their own.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

install(DIRECTORY include/culvert DESTINATION include)
install(DIRECTORY cmake/ DESTINATION lib/cmake/culvert)
install(TARGETS culvert_sdk EXPORT culvert-targets)
install(EXPORT culvert-targets NAMESPACE culvert:: DESTINATION lib/cmake/culvert)
install(DIRECTORY templates examples DESTINATION share/culvert)

# The build tree serves as an install too, for `culvert plugins new` and CMAKE_PREFIX_PATH.
set(package ${PROJECT_BINARY_DIR}/lib/cmake/culvert)
export(EXPORT culvert-targets NAMESPACE culvert:: FILE ${package}/culvert-targets.cmake)
foreach(file culvert-config.cmake culvert-plugin.cmake manifest.c.in plugin.map)
  configure_file(cmake/${file} ${package}/${file} COPYONLY)
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/culvert)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/templates
  ${PROJECT_BINARY_DIR}/share/culvert/templates SYMBOLIC)
