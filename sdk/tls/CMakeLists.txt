find_package(OpenSSL 3 REQUIRED)

add_library(culvert_tls STATIC context.cpp end.cpp self_signed.cpp stream.cpp trust.cpp)
add_library(culvert::tls ALIAS culvert_tls)
set_target_properties(culvert_tls PROPERTIES EXPORT_NAME tls POSITION_INDEPENDENT_CODE ON)
target_compile_features(culvert_tls PUBLIC cxx_std_20)
# It becomes part of plugins: see culvert_add_plugin.
target_compile_options(culvert_tls PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_libraries(culvert_tls PUBLIC culvert::sdk OpenSSL::SSL)

install(TARGETS culvert_tls EXPORT culvert-targets ARCHIVE DESTINATION lib)
