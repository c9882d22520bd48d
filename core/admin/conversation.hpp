// One connection to the admin API. Each request goes: head -> gate -> body -> route -> response.
#pragma once

#include "admin/controls.hpp"
#include "admin/gate.hpp"

namespace culvert::admin {

/// Destroying it resets the connection.
class conversation : pinned {
public:
    /// `on_over` may come from inside this object, so it must not destroy it.
    conversation(stream connection, const gate& entry, controls& target, callback<> on_over);

    /// Ends the connection now, or behind the answer that it owes.
    void retire();

    /// True from when the gate lets a request in until its response is written.
    [[nodiscard]] bool owes_answer() const noexcept { return owes_answer_; }
    [[nodiscard]] bool is_over() const noexcept { return !connection_; }

private:
    io::task<> talk();
    io::task<> exchange();
    io::task<response> decide(request asked);
    void end();

    stream connection_;
    request_reader reader_{connection_};
    address peer_;
    const gate* gate_;
    controls* target_;
    callback<> on_over_;
    bool owes_answer_ = false;
    bool keep_alive_ = true;
    io::scope talking_;
};

} // namespace culvert::admin
