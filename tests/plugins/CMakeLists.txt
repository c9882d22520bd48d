find_package(OpenSSL 3 REQUIRED)

unit_tests(tunnel_plugins
  SOURCES auth_token_test.cpp codec_test.cpp mux_test.cpp tls_test.cpp window_test.cpp
    ../sdk/client_hello_test.cpp
  LIBRARIES test_support OpenSSL::SSL)
