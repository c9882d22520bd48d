find_package(valijson REQUIRED)

# embed_schemas(TARGET NAME...)
#
# Gives TARGET a header NAME_schema.hpp with the text of schemas/NAME.json.
function(embed_schemas target)
  foreach(name IN LISTS ARGN)
    set(schema ${PROJECT_SOURCE_DIR}/schemas/${name}.json)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
    file(READ ${schema} text)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded_schema.hpp.in
      schemas/${name}_schema.hpp @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/schemas)
endfunction()

core_library(
  SOURCES catalog.cpp elf.cpp inventory.cpp key_set.cpp library.cpp manifest.cpp module.cpp
          printable.cpp private_copy.cpp retired.cpp scanner.cpp trial.cpp trial_child.cpp
          validator.cpp values.cpp
  USES culvert::sdk
  LIBRARIES Boost::headers fmt::fmt nlohmann_json::nlohmann_json valijson ${CMAKE_DL_LIBS})
target_compile_definitions(culvert_plugin PRIVATE BOOST_DLL_USE_STD_FS)
embed_schemas(culvert_plugin manifest)

# Apart from the catalog, so that what only reads configs need not link the loops.
add_library(culvert_host STATIC host.cpp lookup.cpp proxy_tables.cpp visitor_tables.cpp)
target_link_libraries(culvert_host PUBLIC culvert_io culvert_plugin PRIVATE nlohmann_json::nlohmann_json)
