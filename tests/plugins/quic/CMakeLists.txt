if(TARGET quic_repair)
  unit_tests(quic SOURCES parts_test.cpp plugin_test.cpp repair_test.cpp
    LIBRARIES quic_repair test_support)
endif()
