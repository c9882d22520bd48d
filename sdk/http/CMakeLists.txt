find_package(Boost 1.81 REQUIRED CONFIG)

add_library(culvert_http STATIC
  basic_auth.cpp beast.cpp head.cpp pages.cpp reader.cpp target.cpp writer.cpp)
add_library(culvert::http ALIAS culvert_http)
set_target_properties(culvert_http PROPERTIES EXPORT_NAME http)
target_compile_features(culvert_http PUBLIC cxx_std_20)
target_link_libraries(culvert_http PUBLIC culvert::sdk)
# It becomes part of plugins, so it is built as they are.
target_compile_options(culvert_http PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
target_compile_definitions(culvert_http PRIVATE BOOST_ASIO_DISABLE_VISIBILITY)
# Not linked, or else the exported target would ask its users for this header-only package.
target_include_directories(culvert_http SYSTEM PRIVATE
  $<TARGET_PROPERTY:Boost::headers,INTERFACE_INCLUDE_DIRECTORIES>)

install(TARGETS culvert_http EXPORT culvert-targets ARCHIVE DESTINATION lib)
