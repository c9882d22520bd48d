find_package(PkgConfig REQUIRED)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares>=1.16)
bundled_plugin(SOURCES dns.cpp LIBRARIES PkgConfig::cares)
