// The certificate of a server that was given none.
#pragma once

#include <culvert/tls.hpp>

namespace culvert::tls {

/// Gives a server a self-signed certificate, the same one for as long as the process runs: clients
/// expect it again on their later connections. Throws `failure`.
void use_generated_certificate(SSL_CTX* context);

} // namespace culvert::tls
