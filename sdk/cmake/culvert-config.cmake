# find_package(culvert) gives the target culvert::sdk and the function culvert_add_plugin.
# It also gives the support libraries. Only culvert::admin_client and culvert::tls need OpenSSL.
find_package(OpenSSL 3 QUIET)
include(${CMAKE_CURRENT_LIST_DIR}/culvert-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/culvert-plugin.cmake)
