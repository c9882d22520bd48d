core_library(
  SOURCES authenticator.cpp control.cpp destination.cpp proxy_path.cpp setup.cpp
  USES culvert_config culvert_host culvert_wire)
