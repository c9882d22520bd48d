file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
unit_tests(xtcp SOURCES ${tests} LIBRARIES xtcp_protocol ${CMAKE_DL_LIBS})
