find_package(CURL 7.87 REQUIRED)

add_library(culvert_fetch STATIC fetcher.cpp transfer.cpp url.cpp)
add_library(culvert::fetch ALIAS culvert_fetch)
set_target_properties(culvert_fetch PROPERTIES EXPORT_NAME fetch)
target_compile_features(culvert_fetch PUBLIC cxx_std_20)
# It ends up in plugins: see culvert_add_plugin.
target_compile_options(culvert_fetch PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_libraries(culvert_fetch PUBLIC culvert::sdk PRIVATE CURL::libcurl)

install(TARGETS culvert_fetch EXPORT culvert-targets ARCHIVE DESTINATION lib)
