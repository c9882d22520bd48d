# bundled_plugin(SOURCES file... [LIBRARIES target...])
#
# Builds the plugin of the calling folder just as an outsider's is built, with its file from
# schemas/, and puts it where the program looks.
function(bundled_plugin)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  culvert_add_plugin(plugin_${name}
    MANIFEST manifest.json SCHEMA ${PROJECT_SOURCE_DIR}/schemas/${name}.json SOURCES ${arg_SOURCES})
  target_link_libraries(plugin_${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(plugin_${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CULVERT_PLUGIN_DIR})
  add_dependencies(plugins plugin_${name})
  install(TARGETS plugin_${name} LIBRARY DESTINATION ${CULVERT_PLUGIN_DIR})
endfunction()

add_custom_target(plugins)

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
