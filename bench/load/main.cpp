// culvert-load: either end of the benchmark's traffic, on one thread, steered by bench/run.

#include "backend.hpp"
#include "console.hpp"
#include "datagrams.hpp"
#include "users.hpp"
#include "web_backend.hpp"
#include "web_users.hpp"

#include <charconv>
#include <iostream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace culvert::load {
namespace {

constexpr const char* usage = R"(usage:
  culvert-load echo|sink|source|udp-echo|web PORT
  culvert-load USERS PORT CONNECTIONS MESSAGE_SIZE [HOSTS]

USERS is one of upload, download, stall, round-trips, connects, idle, udp-echoes, http-requests,
http-connects, http-download, http-upload, https-connects, tcpmux-connects.

Listens on or connects to 127.0.0.1, prints "ready", and runs until standard input ends.
Commands on standard input:
  w  print the work done so far and the time in nanoseconds
  f  complete the work under way, then print "finished")";

template <service Kind>
std::unique_ptr<role> make_backend(event_loop& loop, std::uint16_t port) {
    return std::make_unique<backend>(loop, Kind, port);
}

// NOLINTBEGIN(cert-err58-cpp): without memory for these, there is nothing to do anyway.
const std::map<std::string_view, std::unique_ptr<role> (*)(event_loop&, std::uint16_t)> services = {
    {"echo", make_backend<service::echo>},
    {"sink", make_backend<service::sink>},
    {"source", make_backend<service::source>},
    {"udp-echo", make_datagram_echo},
    {"web", make_web_backend},
};

const std::map<std::string_view, crowd::user_factory> workloads = {
    {"upload", make_uploader},
    {"download", make_downloader},
    {"stall", make_stalled_downloader},
    {"round-trips", make_repeating_caller},
    {"connects", make_reconnecting_caller},
    {"idle", make_idle_caller},
    {"udp-echoes", make_datagram_caller},
    {"http-requests", make_page_reader},
    {"http-connects", make_reconnecting_page_reader},
    {"http-download", make_body_downloader},
    {"http-upload", make_body_uploader},
    {"https-connects", make_hello_caller},
    {"tcpmux-connects", make_connect_caller},
};
// NOLINTEND(cert-err58-cpp)

template <typename Number>
Number positive(std::string_view text) {
    Number value = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end || value == 0) {
        throw std::invalid_argument("not a positive number in range: " + std::string(text));
    }
    return value;
}

std::unique_ptr<role> make_role(event_loop& loop, const std::vector<std::string_view>& args) {
    if (args.size() == 2 && services.contains(args[0])) {
        return services.at(args[0])(loop, positive<std::uint16_t>(args[1]));
    }
    if ((args.size() == 4 || args.size() == 5) && workloads.contains(args[0])) {
        const crowd_settings settings{
            .port = positive<std::uint16_t>(args[1]),
            .users = positive<std::size_t>(args[2]),
            .message_size = positive<std::size_t>(args[3]),
            .hosts = args.size() == 5 ? positive<std::size_t>(args[4]) : 1,
        };
        return std::make_unique<crowd>(loop, settings, workloads.at(args[0]));
    }
    throw std::invalid_argument(usage);
}

} // namespace
} // namespace culvert::load

int main(int argc, char** argv) try {
    using namespace culvert::load;
    event_loop loop;
    const std::unique_ptr<role> subject = make_role(loop, {argv + 1, argv + argc});
    console commands(loop, *subject); // NOLINT(misc-const-correctness): the loop changes it.
    loop.run();
    return 0;
} catch (const std::exception& error) {
    std::cerr << "culvert-load: " << error.what() << '\n';
    return 1;
}
