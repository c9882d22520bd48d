// The proxying layer: turns a connection to `transport.proxyURL` into one to the server.

#include "dialogue.hpp"

#include <culvert/layer.hpp>
#include <culvert/prefixed.hpp>
#include <culvert/tls.hpp>

namespace culvert::dial_proxy {
namespace {

constexpr auto url_key = "transport.proxyURL";

class proxied_stream final : public stream_base<proxied_stream> {
public:
    proxied_stream(stream lower, dialogue asking, std::string proxy_name)
        : lower_(std::move(lower)), asking_(std::move(asking)), proxy_name_(std::move(proxy_name)) {
        watch_lower();
    }

    status handshake() {
        try {
            return failure_.empty() ? converse() : CULVERT_FAILED;
        } catch (const failure& cause) {
            failure_ = "proxy " + proxy_name_ + ": " + cause.what();
            return CULVERT_FAILED;
        }
    }

    status read(std::span<char> into) noexcept { return lower_.read(into); }
    status write(std::string_view data) noexcept { return lower_.write(data); }
    void shutdown() noexcept { lower_.shutdown(); }

    void close(culvert_ending ending) noexcept {
        if (ending == CULVERT_FINISH) {
            lower_.finish();
        }
        delete this;
    }

    /// Neither the proxy's address nor its certificate says anything about the server.
    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        if (which == CULVERT_FACT_FAILURE && !failure_.empty()) {
            return answer(into, failure_);
        }
        const bool holds = which == CULVERT_FACT_FAILURE || which == CULVERT_FACT_LOCAL_ADDRESS;
        return holds ? lower_.fact(which, into) : 0;
    }

private:
    status converse() {
        auto result = lower_.handshake();
        while (result > 0 && asking_) {
            result = take_turn(*asking_);
            if (asking_->is_over()) {
                lower_ = with_prefix(asking_->surplus(), std::move(lower_));
                watch_lower();
                asking_.reset();
            }
        }
        if (result == CULVERT_END || result == CULVERT_FAILED) {
            throw failure(result == CULVERT_END ? "it closed the connection" : lower_.why_cut());
        }
        return result > 0 ? 1 : result;
    }

    status take_turn(dialogue& asking) {
        if (auto& outgoing = asking.outgoing(); !outgoing.empty()) {
            const auto written = lower_.write(outgoing);
            outgoing.erase(0, count_of(written));
            return written;
        }
        std::array<char, 1024> room{};
        const auto result = lower_.read(room);
        asking.hear({room.data(), count_of(result)});
        return result;
    }

    void watch_lower() noexcept { lower_.on_ready(bind<&proxied_stream::on_lower_ready>(this)); }
    void on_lower_ready(std::uint32_t events) noexcept { notify(events); }

    stream lower_;
    std::optional<dialogue> asking_;
    std::string proxy_name_;
    std::string failure_;
};

class proxying_layer {
public:
    proxying_layer(culvert_side /*side*/, value config)
        : proxy_(config.at_path(url_key).text()),
          opening_(proxy_, config["serverAddr"].text(),
                   config["serverPort"].integer<std::uint16_t>()) {
        if (proxy_.scheme == proxy_url::kind::https) {
            // It gets a password, so the system's authorities must vouch for it.
            context_ = tls::make_context(CULVERT_CLIENT);
            openssl::require(SSL_CTX_set_default_verify_paths(context_.get()), url_key);
            SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
            options_.server_name = tls::expect_server(context_.get(), proxy_.host, url_key);
        }
    }

    [[nodiscard]] stream wrap(stream lower, std::string_view /*secret*/) const {
        if (context_) {
            lower = tls::connect(context_.get(), std::move(lower), options_);
        }
        return stream(new proxied_stream(std::move(lower), opening_,
                                         host_and_port(proxy_.host, proxy_.port)));
    }

private:
    proxy_url proxy_;
    dialogue opening_;
    tls::owned_context context_;
    tls::stream_options options_{.key = url_key};
};

} // namespace
} // namespace culvert::dial_proxy

CULVERT_PLUGIN(culvert::layer_type<culvert::dial_proxy::proxying_layer>("dial-proxy"))
