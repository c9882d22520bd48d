find_package(OpenSSL 3 REQUIRED)
bundled_plugin(SOURCES frames.cpp upgrade.cpp websocket.cpp
  LIBRARIES culvert::http OpenSSL::Crypto)
