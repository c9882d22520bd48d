# The parts of the plugin that need no route are tested here directly, and the rest end to end.
find_package(OpenSSL 3 REQUIRED)

set(plugin ${PROJECT_SOURCE_DIR}/plugins/http)
set(parts admission attempt backend exchange frps_work h2_head h2_request h2_session networks
          observer pool rewriting settings user_context)
list(TRANSFORM parts REPLACE .+ ${plugin}/\\0.cpp)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
unit_tests(http
  SOURCES ${tests} ${parts}
  LIBRARIES culvert::http test_support OpenSSL::Crypto PkgConfig::nghttp2)
target_include_directories(test_http PRIVATE ${plugin})
