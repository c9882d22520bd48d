// The `stcp` proxy type: a TCP service with no public port, which visitors reach through the
// server.

#include <culvert/visitor.hpp>

CULVERT_PLUGIN(culvert::proxy_type<culvert::private_entry>("stcp"), culvert::visitor_type("stcp"))
