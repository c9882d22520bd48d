core_library(
  SOURCES client.cpp connector.cpp health.cpp health_probe.cpp local_service.cpp login.cpp
    registrations.cpp server_session.cpp work.cpp
  USES culvert_session
  LIBRARIES culvert::http)
