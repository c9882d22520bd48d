find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

# The protocol does no I/O, and its tests link it too.
add_library(kcp_protocol STATIC
  congestion.cpp connection.cpp gate.cpp receiver.cpp repair.cpp sender.cpp)
target_include_directories(kcp_protocol INTERFACE .)
target_compile_options(kcp_protocol PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_libraries(kcp_protocol PUBLIC culvert::sdk PRIVATE OpenSSL::Crypto PkgConfig::isal)

bundled_plugin(SOURCES listener.cpp session.cpp transport_kcp.cpp LIBRARIES kcp_protocol OpenSSL::Crypto)
