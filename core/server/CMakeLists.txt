find_package(OpenSSL 3 REQUIRED)

core_library(
  SOURCES admission.cpp brokers.cpp challenger.cpp claims.cpp client_session.cpp forwarding.cpp
          link.cpp ports.cpp public_proxy.cpp registrar.cpp routes.cpp server.cpp shared_ports.cpp
          target.cpp visits.cpp work_supply.cpp
  USES culvert_session
  LIBRARIES OpenSSL::Crypto)
