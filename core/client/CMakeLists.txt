find_package(OpenSSL 3 REQUIRED)

core_library(
  SOURCES client.cpp connector.cpp health.cpp health_probe.cpp local_service.cpp
    local_visitor.cpp login.cpp registrations.cpp server_session.cpp uplink.cpp visitors.cpp work.cpp
  USES culvert_session
  LIBRARIES culvert::http OpenSSL::Crypto)
