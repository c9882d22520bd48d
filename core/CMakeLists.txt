find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)

# core_library(SOURCES file... [USES target...] [LIBRARIES target...])
#
# Builds the calling folder as culvert_FOLDER. Its headers are included as "FOLDER/name.hpp", and
# only by targets that link it: that is what keeps the dependencies pointing one way.
function(core_library)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;USES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  set(include_dir ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_dir}/${name} SYMBOLIC)
  add_library(culvert_${name} STATIC ${arg_SOURCES})
  target_include_directories(culvert_${name} PUBLIC ${include_dir})
  target_link_libraries(culvert_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
endfunction()

add_subdirectory(io)
add_subdirectory(wire)
add_subdirectory(plugin)
add_subdirectory(config)
add_subdirectory(session)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(admin)
add_subdirectory(cli)

optimise_for_size(culvert_admin culvert_admin_client culvert_cli culvert_config culvert_plugin)
