# The link emulator, for bench/run and the end-to-end tests. Not installed.

add_executable(culvert-link device.cpp main.cpp)
set_target_properties(culvert-link PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
