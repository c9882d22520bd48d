# The parts of the plugin that need no route are tested here directly, and the rest end to end.
set(plugin ${PROJECT_SOURCE_DIR}/plugins/http)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
unit_tests(http
  SOURCES ${tests} ${plugin}/networks.cpp ${plugin}/observer.cpp ${plugin}/frps_work.cpp ${plugin}/pool.cpp
  LIBRARIES culvert::http test_support)
target_include_directories(test_http PRIVATE ${plugin})
