# The load generator and backend that bench/run drives. Not installed.

add_executable(culvert-load
  load/backend.cpp
  load/console.cpp
  load/crowd.cpp
  load/event_loop.cpp
  load/main.cpp
  load/pattern.cpp
  load/socket.cpp
  load/users.cpp)
set_target_properties(culvert-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
