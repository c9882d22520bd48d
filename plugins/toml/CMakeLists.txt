# Only the headers: library.hpp changes how the parser is compiled.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

bundled_plugin(SOURCES key_depth.cpp toml.cpp)
target_include_directories(plugin_toml SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
