find_package(spdlog REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
core_library(
  SOURCES ${sources}
  USES culvert::sdk fmt::fmt Threads::Threads
  LIBRARIES Boost::headers spdlog::spdlog)
target_compile_definitions(culvert_io PRIVATE BOOST_ASIO_DISABLE_VISIBILITY)
