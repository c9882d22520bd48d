core_library(
  SOURCES admission.cpp challenger.cpp claims.cpp client_session.cpp forwarding.cpp link.cpp
          ports.cpp public_proxy.cpp registrar.cpp routes.cpp server.cpp shared_ports.cpp target.cpp
          work_supply.cpp
  USES culvert_session)
