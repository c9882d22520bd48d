core_library(
  SOURCES values.cpp
  USES culvert::sdk
  LIBRARIES nlohmann_json::nlohmann_json)
