// Users who name the host that they want: `siteN.bench.test`, spread over the crowd's hosts. A
// status other than 200, or a wrong body, ends the run.
#pragma once

#include "crowd.hpp"

namespace culvert::load {

/// Gets one page after another on one connection.
std::unique_ptr<watcher> make_page_reader(crowd& group);

/// Gets each page on a new connection.
std::unique_ptr<watcher> make_reconnecting_page_reader(crowd& group);

/// Gets, or puts, one body after another on one connection. Its work is the bodies' bytes.
std::unique_ptr<watcher> make_body_downloader(crowd& group);
std::unique_ptr<watcher> make_body_uploader(crowd& group);

/// Has a TLS hello and a message echoed, each time on a new connection.
std::unique_ptr<watcher> make_hello_caller(crowd& group);

/// Asks for a tunnel with CONNECT and has a message echoed, each time on a new connection.
std::unique_ptr<watcher> make_connect_caller(crowd& group);

} // namespace culvert::load
