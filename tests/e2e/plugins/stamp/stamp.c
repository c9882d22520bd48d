/* A proxy type like tcp, whose code stays in the path of each connection. In what a user sends,
 * the server's half turns each 'S' into its version's digit, and the client's half each 'C'. */

#include <culvert/abi/plugin.h>
#include <culvert/abi/proxy.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const culvert_proxy_host* proxy_host;
static const culvert_values* values;
static _Atomic uint64_t open_streams;

static void* allocate(size_t size) {
    void* block = malloc(size);
    if (block == NULL) {
        abort();
    }
    return block;
}

typedef struct stamper {
    culvert_stream outer;
    culvert_stream* inner;
    char mark;
} stamper;

static culvert_stream* inner_of(culvert_stream* stream) {
    return ((stamper*)stream)->inner;
}

static void stamper_close(culvert_stream* stream, culvert_ending ending) {
    inner_of(stream)->ops->close(inner_of(stream), ending);
    free(stream);
    --open_streams;
}

static size_t stamper_fact(culvert_stream* stream, culvert_fact fact, void* into, size_t capacity) {
    return inner_of(stream)->ops->fact(inner_of(stream), fact, into, capacity);
}

static culvert_status stamper_read(culvert_stream* stream, char* into, size_t capacity) {
    const culvert_status count = inner_of(stream)->ops->read(inner_of(stream), into, capacity);
    for (culvert_status index = 0; index < count; ++index) {
        if (into[index] == ((stamper*)stream)->mark) {
            into[index] = '0' + STAMP_VERSION;
        }
    }
    return count;
}

static culvert_status stamper_write(culvert_stream* stream, const char* data, size_t size) {
    return inner_of(stream)->ops->write(inner_of(stream), data, size);
}

static void stamper_shutdown(culvert_stream* stream) {
    inner_of(stream)->ops->shutdown(inner_of(stream));
}

static void pass_on_ready(void* context, uint32_t events) {
    const culvert_stream* outer = context;
    if (outer->on_ready != NULL) {
        outer->on_ready(outer->context, events);
    }
}

static culvert_stream* stamping(culvert_stream* inner, char mark) {
    static const culvert_stream_ops ops = {.size = sizeof ops,
                                           .close = stamper_close,
                                           .fact = stamper_fact,
                                           .read = stamper_read,
                                           .write = stamper_write,
                                           .shutdown = stamper_shutdown};
    stamper* made = allocate(sizeof *made);
    *made = (stamper){.outer = {.ops = &ops}, .inner = inner, .mark = mark};
    inner->on_ready = pass_on_ready;
    inner->context = made;
    ++open_streams;
    return &made->outer;
}

/* Either half of one proxy. Only the server's has a port. */
typedef struct half {
    culvert_handle handle;
    void* host;
    culvert_handle* port;
} half;

static void close_half(culvert_handle* handle) {
    culvert_handle* port = ((half*)handle)->port;
    if (port != NULL) {
        port->release(port);
    }
    free(handle);
}

static half* open_half(void* host) {
    half* made = allocate(sizeof *made);
    *made = (half){.handle = {close_half}, .host = host};
    return made;
}

static int64_t integer_at(const culvert_value* proxy, const char* key) {
    return values->integer(values->member(proxy, (culvert_text){key, strlen(key)}));
}

static void on_user(void* context, culvert_stream* user) {
    proxy_host->forward_user(((half*)context)->host, stamping(user, 'S'));
}

static culvert_handle* open_entry(culvert_entry* host, const culvert_value* proxy,
                                  const culvert_value* server_config, culvert_error* error) {
    (void)server_config;
    if (integer_at(proxy, "newestVersion") < STAMP_VERSION) {
        *error = (culvert_error){"this version is too new"};
        return NULL;
    }
    half* entry = open_half(host);
    uint16_t port = (uint16_t)integer_at(proxy, "remotePort");
    entry->port = proxy_host->listen(host, &port, on_user, entry, error);
    if (entry->port == NULL) {
        close_half(&entry->handle);
        return NULL;
    }
    return &entry->handle;
}

static culvert_handle* open_service(culvert_service* host, const culvert_value* proxy,
                                    culvert_error* error) {
    (void)proxy;
    (void)error;
    return &open_half(host)->handle;
}

static void serve(culvert_handle* handle, culvert_stream* work, const culvert_endpoints* user) {
    proxy_host->forward_work(((half*)handle)->host, stamping(work, 'C'), user);
}

static const void* find(const char* interface_id, const char* name) {
    static const culvert_proxy proxy = {.size = sizeof proxy,
                                        .open_entry = open_entry,
                                        .open_service = open_service,
                                        .serve = serve};
    return strcmp(interface_id, CULVERT_PROXY_ID) == 0 && strcmp(name, "stamp") == 0 ? &proxy
                                                                                     : NULL;
}

static uint64_t loose_objects(void) {
    return open_streams;
}

const culvert_plugin* culvert_plugin_entry(const culvert_host* host) {
    static const culvert_plugin plugin = {
        .size = sizeof plugin, .find = find, .loose_objects = loose_objects};
    proxy_host = host->find(CULVERT_PROXY_HOST_ID);
    values = host->find(CULVERT_VALUES_ID);
    return &plugin;
}
