#include "handshake.hpp"

#include <culvert/abi/layer.h>
#include <culvert/abi/visitor.h>
#include <culvert/lookup.hpp>
#include <culvert/secret.hpp>
#include <culvert/tls_end.hpp>

namespace xtcp {
namespace {

using culvert::failure;
using culvert::stream;

/// The peer changes sockets now, and would lose what came meanwhile, or refuse it.
constexpr milliseconds time_to_settle{10};

constexpr milliseconds lifeline_patience{10'000};

/// False if it is to be tried again. Throws `failure` for the end or a cut.
bool has_progressed(culvert::status result, const stream& source) {
    if (result == CULVERT_END || result == CULVERT_FAILED) {
        throw failure(result == CULVERT_END ? "the peer closed the connection" : source.why_cut());
    }
    return result > 0;
}

/// Neither end is verified: the proofs do that.
stream with_tls(stream lower, culvert_side side) {
    const auto end = culvert::tls::set_up_end(side, {});
    return side == CULVERT_SERVER
               ? culvert::tls::accept(end.context.get(), std::move(lower), end.options)
               : culvert::tls::connect(end.context.get(), std::move(lower), end.options);
}

} // namespace

handshake::handshake(const party& own, hole punched, std::string protocol, handler on_done)
    : own_(&own), hole_(std::move(punched)), protocol_(std::move(protocol)),
      on_done_(std::move(on_done)) {
    settled_.start(time_to_settle);
}

void handshake::step(const std::function<void()>& action) {
    try {
        action();
    } catch (const failure& cause) {
        const auto reason = protocol_ + " to " + culvert::to_text(hole_.peer) + ": " + cause.what();
        std::exchange(on_done_, nullptr)(nullptr, reason);
    }
}

void handshake::find_transport() {
    transport_ = culvert::look_up<culvert_transport>(
        CULVERT_TRANSPORT_ID, protocol_, [this](const auto* found, std::string_view reason) {
            step([&] {
                if (found == nullptr || found->adopt == nullptr) {
                    throw failure(found == nullptr ? std::string(reason) : "it takes no socket");
                }
                adopt(*found);
            });
        });
}

void handshake::adopt(const culvert_transport& transport) {
    const culvert::outcome_handler on_connected = [this](stream made, std::string_view reason) {
        if (made) {
            go_on_with(std::move(made));
        } else {
            step([&] { throw failure(std::string(reason)); });
        }
    };
    adoption_ = culvert::receive_streams(on_connected, [&](auto deliver, void* context) {
        return culvert::checked(transport.adopt, own_->server.config().raw(), side(),
                                hole_.socket.release().release(), &hole_.peer,
                                static_cast<culvert_on_outcome>(deliver), context);
    });
}

void handshake::find_multiplexer() {
    top_.on_ready({});
    multiplexer_ = culvert::look_up<culvert_layer>(
        CULVERT_LAYER_ID, "yamux", [this](const auto* found, std::string_view reason) {
            step([&] {
                if (found == nullptr) {
                    throw failure(std::string(reason));
                }
                culvert::handle instance(
                    culvert::checked(found->create, side(), own_->server.config().raw()));
                stream carrier(
                    culvert::checked(found->wrap, instance.get(), top_.release(), culvert_text{}));
                instance.reset();
                go_on_with(std::move(carrier));
            });
        });
}

void handshake::go_on_with(stream top) {
    top_ = std::move(top);
    top_.on_ready(culvert::bind<&handshake::on_ready>(this));
    on_ready(0);
}

void handshake::on_ready(std::uint32_t /*events*/) {
    step([this] {
        if (!build_carrier() || (hole_.peer_is_culvert && !exchange_proofs())) {
            return;
        }
        auto made = std::make_unique<tunnel>();
        made->carrier = stream(top_.release());
        made->lifeline = stream(lifeline_.release());
        made->peer = hole_.peer;
        // Between Culverts the path is encrypted already, and compressed if either asks for it.
        made->bits = !hole_.peer_is_culvert
                         ? own_->layers
                         : CULVERT_LEG_HALF_CLOSE |
                               ((own_->layers | static_cast<std::uint8_t>(their_proof_.front())) &
                                CULVERT_LEG_COMPRESSED);
        std::exchange(on_done_, nullptr)(std::move(made), {});
    });
}

bool handshake::build_carrier() {
    if (!has_progressed(top_.handshake(), top_)) {
        return false;
    }
    if (hole_.peer_is_culvert && binding_.empty()) {
        binding_ = top_.fact(CULVERT_FACT_CHANNEL_BINDING);
    }
    if (hole_.peer_is_culvert && binding_.empty()) {
        if (top_.is_carrier() || std::exchange(added_tls_, true)) {
            throw failure("a proof needs TLS 1.3");
        }
        top_ = with_tls(stream(top_.release()), side());
        top_.on_ready(culvert::bind<&handshake::on_ready>(this));
        return build_carrier();
    }
    if (!top_.is_carrier()) {
        find_multiplexer();
    }
    return top_.is_carrier();
}

/// The visitor goes first.
bool handshake::exchange_proofs() {
    if (!lifeline_) {
        if (!has_progressed(own_->is_owner ? top_.accept(lifeline_)
                                           : top_.open(lifeline_patience, lifeline_),
                            top_)) {
            return false;
        }
        lifeline_.on_ready(culvert::bind<&handshake::on_ready>(this));
        if (!own_->is_owner) {
            show_proof();
        }
    }
    while (their_proof_.size() < proof_size) {
        std::array<char, proof_size> room{};
        const auto result = lifeline_.read(std::span(room).subspan(their_proof_.size()));
        if (!has_progressed(result, lifeline_)) {
            return false;
        }
        their_proof_.append(&room.at(their_proof_.size()), culvert::count_of(result));
    }
    if (!culvert::same_secret(their_proof_, proof_of(own_->secret, !own_->is_owner, binding_,
                                                     their_proof_.front()))) {
        throw failure("the peer has not proved the secret key");
    }
    if (own_->is_owner) {
        show_proof();
    }
    return true;
}

/// A new connection has room for it.
void handshake::show_proof() {
    const auto proof =
        proof_of(own_->secret, own_->is_owner, binding_, static_cast<char>(own_->layers));
    if (lifeline_.write(proof) != std::ssize(proof)) {
        throw failure("the peer does not take the proof");
    }
}

} // namespace xtcp
