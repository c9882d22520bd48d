find_package(OpenSSL 3 REQUIRED)
bundled_plugin(SOURCES certificates.cpp tls.cpp tls_stream.cpp LIBRARIES OpenSSL::SSL)
