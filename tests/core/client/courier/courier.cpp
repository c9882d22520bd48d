// A proxy type with no public port. Once it is registered, its server half asks for a work
// connection and sends the proxy's `letter` down it, to the local service.

#include <culvert/proxy.hpp>

namespace {

culvert::endpoints made_up_user() {
    return {.source = culvert::parse_ip("192.0.2.1", 1000).value_or(culvert::address{}),
            .destination = culvert::parse_ip("192.0.2.2", 2000).value_or(culvert::address{})};
}

class courier_entry : culvert::pinned {
public:
    courier_entry(culvert::entry host, culvert::value proxy, culvert::value /*config*/)
        : letter_(proxy["letter"].text()),
          request_(
              host.request_work(made_up_user(), [this](culvert::stream work, std::string_view) {
                  request_.reset(); // The ABI allows this inside the callback.
                  if (work && work.write(letter_) == std::ssize(letter_)) {
                      work.finish();
                  }
              })) {}

private:
    std::string letter_;
    culvert::handle request_;
};

} // namespace

CULVERT_PLUGIN(culvert::proxy_type<courier_entry>("courier"))
