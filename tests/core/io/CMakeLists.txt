# The SDK's buffers are here because they borrow their blocks from this layer.
unit_tests(io
  SOURCES
    datagram_test.cpp pipe_test.cpp relay_test.cpp socket_test.cpp task_test.cpp
    ../../sdk/buffer_test.cpp
  LIBRARIES test_support)
