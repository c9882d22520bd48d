find_package(PkgConfig REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET GLOBAL libnghttp2>=1.52)

bundled_plugin(
  SOURCES admission.cpp attempt.cpp backend.cpp exchange.cpp frps_work.cpp h2.cpp h2_head.cpp
          h2_request.cpp h2_session.cpp http1.cpp http1_messages.cpp networks.cpp observer.cpp plugin.cpp pool.cpp
          rewriting.cpp service.cpp settings.cpp tls_front.cpp tls_sites.cpp user_context.cpp
  LIBRARIES culvert::http culvert::tls PkgConfig::nghttp2)
