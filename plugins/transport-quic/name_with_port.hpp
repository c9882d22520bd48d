// On a punched socket, frpc gives "ip:port" as the server's name, and GnuTLS ends a handshake whose
// name has a colon. It lets nobody replace its parser for that extension. So the name, which
// nothing here reads, is blanked after the hello has gone into the transcript and before it is
// parsed. The way in is another extension that Go always sends, and that is registered to be parsed
// first.
#pragma once

#include <gnutls/gnutls.h>

#include <algorithm>
#include <span>

namespace culvert::quic::name_with_port {

inline constexpr unsigned server_name = 0;
inline constexpr unsigned certificate_timestamps = 18;

/// The list's length, the name's type, and its length.
inline constexpr std::size_t name_offset = 5;

inline std::span<unsigned char> name_in(const unsigned char* extension) noexcept {
    return {const_cast<unsigned char*>(extension) + name_offset,
            (std::size_t{extension[3]} << 8U) | extension[4]};
}

inline int note_extension(void* session, unsigned type, const unsigned char* data,
                          unsigned size) noexcept {
    if (type == server_name && size > name_offset && name_in(data).size() == size - name_offset &&
        std::ranges::count(name_in(data), ':') > 0) {
        gnutls_ext_set_data(static_cast<gnutls_session_t>(session), certificate_timestamps,
                            const_cast<unsigned char*>(data));
    }
    return 0;
}

inline int note_hello(gnutls_session_t session, unsigned /*type*/, unsigned /*when*/,
                      unsigned /*incoming*/, const gnutls_datum_t* hello) noexcept {
    gnutls_ext_set_data(session, certificate_timestamps, nullptr);
    gnutls_ext_raw_parse(session, note_extension, hello, GNUTLS_EXT_RAW_FLAG_TLS_CLIENT_HELLO);
    return 0;
}

inline int blank_name(gnutls_session_t session, const unsigned char* /*data*/,
                      std::size_t /*size*/) noexcept {
    void* noted = nullptr;
    if (gnutls_ext_get_data(session, certificate_timestamps, &noted) == 0 && noted != nullptr) {
        std::ranges::fill(name_in(static_cast<unsigned char*>(noted)), 'x');
    }
    return 0;
}

/// For a server's session. If GnuTLS will not have it, only such names stay refused.
inline void allow(gnutls_session_t session) noexcept {
    if (gnutls_session_ext_register(session, "certificate timestamps", certificate_timestamps,
                                    GNUTLS_EXT_VERSION_NEG, blank_name, nullptr, nullptr, nullptr,
                                    nullptr,
                                    GNUTLS_EXT_FLAG_TLS | GNUTLS_EXT_FLAG_CLIENT_HELLO) == 0) {
        gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_CLIENT_HELLO, GNUTLS_HOOK_PRE,
                                           note_hello);
    }
}

} // namespace culvert::quic::name_with_port
