# find_package(culvert) gives the target culvert::sdk and the function culvert_add_plugin.
# It also gives the support libraries. Only culvert::admin_client and culvert::tls need OpenSSL,
# and only culvert::fetch needs libcurl.
find_package(OpenSSL 3 QUIET)
find_package(CURL 7.87 QUIET)
include(${CMAKE_CURRENT_LIST_DIR}/culvert-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/culvert-plugin.cmake)
