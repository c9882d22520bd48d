find_package(OpenSSL 3 REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

add_library(culvert_udp STATIC
  binary_codec.cpp delay_window.cpp json_codec.cpp limits.cpp link.cpp local_side.cpp outbox.cpp
  public_side.cpp)
add_library(culvert::udp ALIAS culvert_udp)
set_target_properties(culvert_udp PROPERTIES EXPORT_NAME udp)
target_compile_features(culvert_udp PUBLIC cxx_std_20)
# It ends up in plugins: see culvert_add_plugin.
target_compile_options(culvert_udp PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_include_directories(culvert_udp SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(culvert_udp PUBLIC culvert::sdk PRIVATE OpenSSL::Crypto)

install(TARGETS culvert_udp EXPORT culvert-targets ARCHIVE DESTINATION lib)
