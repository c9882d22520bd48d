find_package(Boost 1.81 REQUIRED CONFIG)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)

add_library(culvert_admin_client STATIC admin_client.cpp call.cpp)
add_library(culvert::admin_client ALIAS culvert_admin_client)
set_target_properties(culvert_admin_client PROPERTIES EXPORT_NAME admin_client)
target_compile_features(culvert_admin_client PUBLIC cxx_std_20)
target_compile_definitions(culvert_admin_client PRIVATE BOOST_ASIO_DISABLE_VISIBILITY)
target_link_libraries(culvert_admin_client PUBLIC culvert::sdk PRIVATE OpenSSL::SSL -pthread)
# Not linked, or else the exported target would ask its users for these header-only packages.
target_include_directories(culvert_admin_client SYSTEM PRIVATE
  $<TARGET_PROPERTY:Boost::headers,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)

install(TARGETS culvert_admin_client EXPORT culvert-targets ARCHIVE DESTINATION lib)
