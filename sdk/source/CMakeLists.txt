add_library(culvert_source STATIC source.cpp)
add_library(culvert::source ALIAS culvert_source)
set_target_properties(culvert_source PROPERTIES EXPORT_NAME source)
target_compile_features(culvert_source PUBLIC cxx_std_20)
# It ends up in plugins: see culvert_add_plugin.
target_compile_options(culvert_source PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_libraries(culvert_source PUBLIC culvert::sdk)
optimise_for_size(culvert_source)

install(TARGETS culvert_source EXPORT culvert-targets ARCHIVE DESTINATION lib)
