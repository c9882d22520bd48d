find_package(OpenSSL 3 REQUIRED)

set(plugins ${PROJECT_SOURCE_DIR}/plugins)
unit_tests(dialing
  SOURCES proxy_test.cpp websocket_test.cpp ${plugins}/dial-proxy/dialogue.cpp
    ${plugins}/transport-websocket/frames.cpp ${plugins}/transport-websocket/upgrade.cpp
  LIBRARIES culvert::http test_support OpenSSL::Crypto)
target_include_directories(test_dialing PRIVATE ${plugins})
