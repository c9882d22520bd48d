core_library(
  SOURCES framing.cpp messages.cpp proxy_header.cpp
  USES culvert::sdk
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
