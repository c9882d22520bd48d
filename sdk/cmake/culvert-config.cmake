# find_package(culvert) gives the target culvert::sdk and the function culvert_add_plugin.
include(${CMAKE_CURRENT_LIST_DIR}/culvert-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/culvert-plugin.cmake)
