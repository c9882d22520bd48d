# The load generator and backend that bench/run drives. Not installed.

add_executable(culvert-load
  load/backend.cpp
  load/console.cpp
  load/crowd.cpp
  load/datagrams.cpp
  load/event_loop.cpp
  load/main.cpp
  load/pattern.cpp
  load/socket.cpp
  load/users.cpp
  load/web_backend.cpp
  load/web_users.cpp)
set_target_properties(culvert-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
