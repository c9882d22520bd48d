find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)

unit_tests(admin
  SOURCES api_test.cpp watcher_test.cpp
  LIBRARIES culvert_cli culvert::admin_client nlohmann_json::nlohmann_json OpenSSL::Crypto)
