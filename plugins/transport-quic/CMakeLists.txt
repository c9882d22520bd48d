find_package(PkgConfig REQUIRED)
pkg_check_modules(ngtcp2 QUIET IMPORTED_TARGET
  libngtcp2>=1.11 libngtcp2_crypto_gnutls>=1.11 gnutls>=3.7.5)
if(NOT ngtcp2_FOUND)
  message(WARNING "Building without QUIC, which needs ngtcp2 1.11 or later with its GnuTLS "
                  "library. On Debian, scripts/setup installs them.")
  return()
endif()

pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

# Its tests link it too.
add_library(quic_repair STATIC repair.cpp)
target_include_directories(quic_repair INTERFACE .)
target_compile_options(quic_repair PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_libraries(quic_repair PRIVATE PkgConfig::isal)

bundled_plugin(
  SOURCES channel.cpp connection.cpp dialing.cpp engine.cpp handshake.cpp listening.cpp
          plugin.cpp sending.cpp
  LIBRARIES culvert::tls quic_repair PkgConfig::ngtcp2)
