bundled_plugin(
  SOURCES admission.cpp attempt.cpp backend.cpp exchange.cpp http1.cpp networks.cpp
          plugin.cpp pool.cpp rewriting.cpp service.cpp frps_work.cpp observer.cpp settings.cpp user_context.cpp
  LIBRARIES culvert::http)
