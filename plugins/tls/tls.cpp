// The security layer: TLS 1.2 and 1.3, set up from `transport.tls`.

#include "self_signed.hpp"

#include <culvert/layer.hpp>
#include <culvert/log.hpp>

namespace culvert::tls {
namespace {

constexpr auto settings_key = "transport.tls";

constexpr auto protocols = "\x09" CULVERT_ALPN;
static_assert(std::string_view(CULVERT_ALPN).size() == protocols[0]);

class tls_layer {
public:
    tls_layer(culvert_side side, value config)
        : context_(make_context(side)), is_server_(side == CULVERT_SERVER) {
        const auto settings = config.at_path(settings_key);
        use_protocols(context_.get(), protocols);
        if (!settings["certFile"].text().empty()) {
            load_identity(context_.get(), settings, settings_key);
        }
        if (!settings["trustedCaFile"].text().empty()) {
            load_trusted_ca(context_.get(), settings, settings_key);
        }
        if (is_server_) {
            set_up_server(settings);
        } else {
            set_up_client(settings, config["serverAddr"].text());
        }
    }

    [[nodiscard]] bool claims(std::uint8_t first_byte) const noexcept {
        return forced_ || first_byte == SSL3_RT_HANDSHAKE || first_byte == frp_marker;
    }

    [[nodiscard]] stream wrap(stream lower, std::string_view /*secret*/) const {
        return is_server_ ? accept(context_.get(), std::move(lower), options_)
                          : connect(context_.get(), std::move(lower), options_);
    }

private:
    void set_up_server(value settings) {
        options_.marker = true;
        forced_ = settings["force"].boolean() || !settings["trustedCaFile"].text().empty();
        if (const auto* given = SSL_CTX_get0_certificate(context_.get())) {
            write_log(CULVERT_INFO, "TLS certificate fingerprint " + fingerprint_of(given));
        } else {
            use_generated_certificate(context_.get());
        }
    }

    void set_up_client(value settings, const std::string& server_address) {
        options_.marker = !settings["disableCustomTLSFirstByte"].boolean();
        options_.fingerprint = normalised_fingerprint(settings["fingerprint"].text());
        const auto name = settings["serverName"].text();
        options_.server_name =
            expect_server(context_.get(), name.empty() ? server_address : name, settings_key);
    }

    owned_context context_;
    bool is_server_;
    bool forced_ = false;
    stream_options options_{.key = settings_key};
};

} // namespace
} // namespace culvert::tls

CULVERT_PLUGIN(culvert::layer_type<culvert::tls::tls_layer>("tls"))
