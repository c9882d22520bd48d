core_library(
  SOURCES bandwidth.cpp checker.cpp config.cpp document.cpp file.cpp json_format.cpp nearest.cpp
          problems.cpp proxy_wire.cpp rules.cpp schema.cpp wording.cpp
  USES culvert_plugin
  LIBRARIES Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
embed_schemas(culvert_config client common proxy server)
