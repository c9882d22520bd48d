find_package(OpenSSL 3 REQUIRED)
bundled_plugin(SOURCES encryption.cpp LIBRARIES OpenSSL::Crypto)
