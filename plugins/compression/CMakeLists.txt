find_package(Snappy REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
bundled_plugin(SOURCES compression.cpp LIBRARIES Snappy::snappy PkgConfig::isal)
