find_package(OpenSSL 3 REQUIRED)
bundled_plugin(SOURCES auth_token.cpp LIBRARIES OpenSSL::Crypto)
