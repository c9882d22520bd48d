find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(rhonabwy REQUIRED IMPORTED_TARGET librhonabwy>=1.1.11)

# Its tests link it too.
add_library(oidc_parts STATIC
  access_token.cpp checker.cpp discovery.cpp grant.cpp jwt.cpp keys.cpp signer.cpp)
target_include_directories(oidc_parts INTERFACE .)
target_compile_options(oidc_parts PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_libraries(oidc_parts PUBLIC culvert::fetch culvert::source
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::rhonabwy)
optimise_for_size(oidc_parts)

bundled_plugin(SOURCES plugin.cpp LIBRARIES oidc_parts)
