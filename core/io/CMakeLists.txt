find_package(spdlog REQUIRED)

core_library(
  SOURCES
    await.cpp block_pool.cpp dial.cpp hand_over.cpp listener.cpp log.cpp log_file.cpp loop.cpp loop_pool.cpp
    pipe.cpp poller.cpp relay.cpp signals.cpp socket.cpp splicer.cpp system.cpp task.cpp
    throttle.cpp timer.cpp
  USES culvert::sdk fmt::fmt Threads::Threads
  LIBRARIES Boost::headers spdlog::spdlog)
target_compile_definitions(culvert_io PRIVATE BOOST_ASIO_DISABLE_VISIBILITY)
