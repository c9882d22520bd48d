# culvert_add_plugin(TARGET MANIFEST file [SCHEMA file] SOURCES file...)
#
# Builds NAME.so, where NAME is the manifest's name. The manifest goes into the ELF section that
# the host reads, with the SCHEMA file as its "schema". A manifest without a "version" gets the
# project's. The project must enable the C language.
function(culvert_add_plugin target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MANIFEST;SCHEMA" SOURCES)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arg_MANIFEST} ${arg_SCHEMA})

  file(READ ${arg_MANIFEST} manifest)
  string(JSON name GET "${manifest}" name)
  string(JSON version ERROR_VARIABLE no_version GET "${manifest}" version)
  if(no_version)
    string(JSON manifest SET "${manifest}" version "\"${PROJECT_VERSION}\"")
  endif()
  if(arg_SCHEMA)
    file(READ ${arg_SCHEMA} schema)
    string(JSON manifest SET "${manifest}" schema "${schema}")
  endif()

  string(HEX "${manifest}" manifest_bytes)
  string(REGEX REPLACE "(..)" "0x\\1," manifest_bytes "${manifest_bytes}")
  set(manifest_source ${CMAKE_CURRENT_BINARY_DIR}/${target}-manifest.c)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/manifest.c.in ${manifest_source} @ONLY)

  add_library(${target} MODULE ${arg_SOURCES} ${manifest_source})
  target_link_libraries(${target} PRIVATE culvert::sdk)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" CXX_STANDARD 20
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # Unique symbols would be shared between two versions of a plugin, and pin both in memory.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  # The host refuses a plugin that other users may write, whatever the umask was.
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND chmod go-w $<TARGET_FILE:${target}> VERBATIM)
endfunction()

# culvert_add_plugin_test(TARGET PLUGIN target SOURCES file...)
#
# Builds a C++ program on the test host and gives it to ctest. The macro CULVERT_PLUGIN_FILE is the
# path of the built PLUGIN. The project must call enable_testing().
function(culvert_add_plugin_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PLUGIN SOURCES)
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE culvert::sdk ${CMAKE_DL_LIBS})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -O0) # A test takes far longer to build than to run.
  target_compile_definitions(${target} PRIVATE CULVERT_PLUGIN_FILE="$<TARGET_FILE:${arg_PLUGIN}>")
  add_dependencies(${target} ${arg_PLUGIN})
  add_test(NAME ${target} COMMAND ${target})
endfunction()
