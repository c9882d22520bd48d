/* Plugin interface: making and checking credentials.
 *
 * One end signs a claim, the credential travels, and the other end checks the same claim. */
#ifndef CULVERT_ABI_AUTH_H
#define CULVERT_ABI_AUTH_H

#include <culvert/abi/value.h>

#define CULVERT_AUTH_ID "culvert.auth/1"

typedef uint32_t culvert_purpose;
enum {
    /* Signed by the client, for frp's `privilege_key`. */
    CULVERT_FOR_LOGIN = 1,
    CULVERT_FOR_HEARTBEAT = 2,
    CULVERT_FOR_WORK = 3,
    /* Bound to one secured connection, and worthless on any other. They replace the three above
     * between two Culverts, if the method has CULVERT_AUTH_PROVES. */
    CULVERT_FOR_CLIENT_PROOF = 4,
    CULVERT_FOR_SERVER_PROOF = 5,
};

/* Bits of `traits`. */
enum {
    CULVERT_AUTH_ANONYMOUS = 1, /* No credentials are set up: anyone would pass. */
    CULVERT_AUTH_PROVES = 2,    /* Both ends can prove a shared secret. */
};

typedef struct culvert_claim {
    uint32_t size;
    culvert_purpose purpose;
    culvert_text user;
    int64_t timestamp;       /* Unix seconds; not for proofs. */
    culvert_text binding;    /* Proofs: the connection's channel binding. */
    culvert_text credential; /* `check`: what the peer sent. */
} culvert_claim;

typedef struct culvert_verdict {
    uint32_t size;
    culvert_text refusal;    /* Empty on success. The peer may get to read it. */
    culvert_text credential; /* `sign`: UTF-8 text to send. */
    culvert_text identity;   /* `check`: who this is; empty if all share one credential. */
    culvert_text secret;     /* Keys the session's ciphers. */
    uint32_t undecided; /* With `refusal`: the credentials are not at fault. Ask again later. */
} culvert_verdict;

typedef void (*culvert_on_verdict)(void* context, const culvert_verdict* verdict);

typedef struct culvert_auth {
    uint32_t size;

    /* An instance for the whole `config` of one end. Any loop may use or release it. NULL on
     * failure. [loop] */
    culvert_handle* (*create)(culvert_side side, const culvert_value* config, culvert_error* error);

    uint32_t (*traits)(culvert_handle* instance);

    /* Both call `on_verdict` once: before they return, and then they may return NULL, or later on
     * the same loop unless the handle is released first. [any loop] */
    culvert_handle* (*sign)(culvert_handle* instance, const culvert_claim* claim,
                            culvert_on_verdict on_verdict, void* context);
    culvert_handle* (*check)(culvert_handle* instance, const culvert_claim* claim,
                             culvert_on_verdict on_verdict, void* context);
} culvert_auth;

#endif
