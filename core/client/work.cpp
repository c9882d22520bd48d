#include "client/work.hpp"

#include "client/connector.hpp"
#include "io/log.hpp"
#include "session/control.hpp"

namespace culvert::client {

io::task<stream> dial_again(std::shared_ptr<const work_context> context) {
    const auto tools = context->tools->get();
    auto connection = co_await connect(*tools->destinations().at(context->destination));
    const auto& known = context->certificate;
    if (!known.empty() && connection.fact(CULVERT_FACT_PEER_CERTIFICATE) != known &&
        !connection.fact_as<bool>(CULVERT_FACT_PEER_TRUSTED)) {
        context->on_other_certificate();
        throw failure("the server shows another certificate than it did at login");
    }
    co_return connection;
}

io::task<> dial_work(std::shared_ptr<const work_context> context) {
    try {
        auto work = co_await dial_again(context);
        co_await offer_work(context, std::move(work));
    } catch (const failure& cause) {
        log::warn("[{}] start new connection to server error: {}", context->terms.run_id,
                  cause.what());
    }
}

io::task<> offer_work(std::shared_ptr<const work_context> context, stream work) {
    const auto& terms = context->terms;
    try {
        wire::new_work_conn offer{.run_id = terms.run_id, .work_key = terms.work_key};
        if (!terms.proved && context->auth->covers_work()) {
            co_await sign(*context, CULVERT_FOR_WORK, offer);
        }
        const wire::message sent = offer;
        co_await session::write_message(work, sent);
    } catch (const failure& cause) {
        log::warn("[{}] work connection write to server error: {}", terms.run_id, cause.what());
        co_return;
    }
    co_await await_user(context, std::move(work));
}

io::task<> await_user(std::shared_ptr<const work_context> context, stream work) {
    const auto& terms = context->terms;
    wire::start_work_conn start;
    try {
        start = co_await session::read_expected<wire::start_work_conn>(work);
    } catch (const failure& cause) {
        log::debug("[{}] work connection closed before it had a user: {}", terms.run_id,
                   cause.what());
        co_return;
    }
    const auto service = context->services->find(start);
    if (!start.error.empty()) {
        log::warn("[{}] StartWorkConn contains error: {}", terms.run_id, start.error);
    } else if (!service) {
        log::warn("[{}] the server sent a user for proxy [{}], which we do not have", terms.run_id,
                  start.proxy_name);
    } else {
        service->serve(std::move(work), start, terms);
    }
}

} // namespace culvert::client
