find_package(OpenSSL 3 REQUIRED)

core_library(
  SOURCES config_file.cpp conversation.cpp file_state.cpp gate.cpp http.cpp reloader.cpp routes.cpp
          watcher.cpp web_server.cpp
  USES culvert_session
  LIBRARIES Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto)
target_compile_definitions(culvert_admin PRIVATE BOOST_ASIO_DISABLE_VISIBILITY)
