file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
unit_tests(kcp SOURCES ${tests} LIBRARIES kcp_protocol test_support)
