# The SDK's buffers and its udp library are here because they borrow blocks and timers from this
# layer.
unit_tests(io
  SOURCES
    datagram_test.cpp pipe_test.cpp relay_test.cpp sharing_test.cpp socket_test.cpp task_test.cpp
    ../../sdk/buffer_test.cpp ../../sdk/udp_limits_test.cpp ../../sdk/udp_link_test.cpp
  LIBRARIES test_support culvert::udp)
