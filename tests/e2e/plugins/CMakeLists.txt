# stamp_variant(NAME VERSION) builds NAME/stamp.so, for the tests to copy where they need it.
function(stamp_variant name version)
  set(PROJECT_VERSION ${version}.0.0) # The manifest has no version of its own.
  culvert_add_plugin(stamp_${name}
    MANIFEST stamp/manifest.json SCHEMA stamp/schema.json SOURCES stamp/stamp.c)
  target_compile_definitions(stamp_${name} PRIVATE STAMP_VERSION=${version})
  set_target_properties(stamp_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${name})
endfunction()

stamp_variant(first 1)
stamp_variant(second 2)

stamp_variant(pinned 3)
target_link_options(stamp_pinned PRIVATE LINKER:-z,nodelete)

stamp_variant(crashing 4)
target_sources(stamp_crashing PRIVATE stamp/crash.c)
