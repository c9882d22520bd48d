// The security layer: TLS 1.2 and 1.3, set up from `transport.tls`.

#include <culvert/layer.hpp>
#include <culvert/log.hpp>
#include <culvert/tls_end.hpp>

namespace culvert::tls {
namespace {

constexpr auto protocols = "\x09" CULVERT_ALPN;
static_assert(std::string_view(CULVERT_ALPN).size() == protocols[0]);

/// For `wss`. A front proxy ends a handshake that offers it no HTTP.
constexpr auto web_protocols = "\x09" CULVERT_ALPN "\x08http/1.1";

class tls_layer {
public:
    tls_layer(culvert_side side, value config)
        : end_(set_up_end(side, config)), is_server_(side == CULVERT_SERVER) {
        const auto settings = config["transport"]["tls"];
        const bool is_web = config["transport"]["protocol"].text() == "wss";
        use_protocols(end_.context.get(), is_web ? web_protocols : protocols);
        end_.options.marker =
            is_server_ || !(is_web || settings["disableCustomTLSFirstByte"].boolean());
        if (!is_server_) {
            return;
        }
        forced_ = settings["force"].boolean() || !settings["trustedCaFile"].text().empty();
        if (!settings["certFile"].text().empty()) {
            const auto* given = SSL_CTX_get0_certificate(end_.context.get());
            write_log(CULVERT_INFO, "TLS certificate fingerprint " + fingerprint_of(given));
        }
    }

    [[nodiscard]] bool claims(std::uint8_t first_byte) const noexcept {
        return forced_ || first_byte == SSL3_RT_HANDSHAKE || first_byte == frp_marker;
    }

    [[nodiscard]] stream wrap(stream lower, std::string_view /*secret*/) const {
        return is_server_ ? accept(end_.context.get(), std::move(lower), end_.options)
                          : connect(end_.context.get(), std::move(lower), end_.options);
    }

private:
    tunnel_end end_;
    bool is_server_;
    bool forced_ = false;
};

} // namespace
} // namespace culvert::tls

CULVERT_PLUGIN(culvert::layer_type<culvert::tls::tls_layer>("tls"))
