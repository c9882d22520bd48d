core_library(
  SOURCES bandwidth.cpp changes.cpp checker.cpp config.cpp document.cpp entry_rules.cpp file.cpp
          json_format.cpp nearest.cpp problems.cpp proxy_wire.cpp removals.cpp rules.cpp schema.cpp
          servers.cpp settings.cpp sources.cpp web_address.cpp wording.cpp
  USES culvert_plugin
  LIBRARIES Boost::headers culvert::source fmt::fmt nlohmann_json::nlohmann_json)
embed_schemas(culvert_config client common owner proxy server source visitor)
