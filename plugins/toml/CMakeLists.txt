find_package(tomlplusplus 3.3 REQUIRED)

bundled_plugin(SOURCES key_depth.cpp toml.cpp LIBRARIES tomlplusplus::tomlplusplus)
