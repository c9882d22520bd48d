find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# The protocol does no I/O, and its tests link it too.
add_library(xtcp_protocol STATIC
  messages.cpp nat.cpp schedule.cpp secrets.cpp stun.cpp tactics.cpp)
target_include_directories(xtcp_protocol INTERFACE .)
target_compile_options(xtcp_protocol PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
target_link_libraries(xtcp_protocol
  PUBLIC culvert::sdk OpenSSL::Crypto PRIVATE nlohmann_json::nlohmann_json)

bundled_plugin(
  SOURCES attempt.cpp broker.cpp discover_command.cpp discovery.cpp handshake.cpp meeting.cpp
          owner.cpp puncher.cpp stun_front.cpp visitor.cpp xtcp.cpp
  LIBRARIES xtcp_protocol culvert::tls)
optimise_for_size(xtcp_protocol plugin_xtcp)
