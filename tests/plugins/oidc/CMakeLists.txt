find_package(PkgConfig REQUIRED)
pkg_check_modules(signing REQUIRED IMPORTED_TARGET librhonabwy)

unit_tests(oidc SOURCES renewal_test.cpp ../../sdk/fetcher_test.cpp
  LIBRARIES oidc_parts test_support PkgConfig::signing)
