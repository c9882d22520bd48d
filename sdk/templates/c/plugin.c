/* The `newtype` proxy type: a public port whose users are relayed to a local service. */

#include <culvert/abi/plugin.h>
#include <culvert/abi/proxy.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char type_name[] = "newtype";

static const culvert_proxy_host* proxy_host;
static const culvert_values* values;

static culvert_text text_of(const char* string) {
    return (culvert_text){string, strlen(string)};
}

static void* allocate(size_t size, culvert_error* error) {
    void* block = malloc(size);
    if (block == NULL) {
        *error = (culvert_error){"out of memory"};
    }
    return block;
}

/* The server's half of one proxy. The handle comes first, so that each points to the other. */
typedef struct public_entry {
    culvert_handle handle;
    culvert_entry* host;
    culvert_handle* port;
} public_entry;

static void close_entry(culvert_handle* handle) {
    public_entry* entry = (public_entry*)handle;
    entry->port->release(entry->port);
    free(entry);
}

/* Look at the user here, wrap the stream, or close it to turn the user away. */
static void on_user(void* context, culvert_stream* user) {
    const public_entry* entry = context;
    proxy_host->forward_user(entry->host, user);
}

static culvert_handle* open_entry(culvert_entry* host, const culvert_value* proxy,
                                  const culvert_value* server_config, culvert_error* error) {
    (void)server_config;
    public_entry* entry = allocate(sizeof *entry, error);
    if (entry == NULL) {
        return NULL;
    }
    *entry = (public_entry){.handle = {close_entry}, .host = host};

    uint16_t port = (uint16_t)values->integer(values->member(proxy, text_of("remotePort")));
    entry->port = proxy_host->listen(host, &port, on_user, entry, error);
    if (entry->port == NULL) {
        free(entry);
        return NULL;
    }
    char address[sizeof ":65535"];
    /* NOLINTNEXTLINE(*.insecureAPI.*): glibc has no snprintf_s. */
    (void)snprintf(address, sizeof address, ":%d", port);
    proxy_host->announce(host, text_of(address));
    return &entry->handle;
}

/* The client's half of one proxy. Several threads may use it at once. */
typedef struct local_service {
    culvert_handle handle;
    culvert_service* host;
} local_service;

static void close_service(culvert_handle* handle) {
    free(handle);
}

static culvert_handle* open_service(culvert_service* host, const culvert_value* proxy,
                                    culvert_error* error) {
    (void)proxy;
    local_service* service = allocate(sizeof *service, error);
    if (service == NULL) {
        return NULL;
    }
    *service = (local_service){.handle = {close_service}, .host = host};
    return &service->handle;
}

static void serve(culvert_handle* handle, culvert_stream* work, const culvert_endpoints* user) {
    proxy_host->forward_work(((local_service*)handle)->host, work, user);
}

static const void* find(const char* interface_id, const char* name) {
    static const culvert_proxy proxy = {.size = sizeof proxy,
                                        .open_entry = open_entry,
                                        .open_service = open_service,
                                        .serve = serve};
    if (strcmp(interface_id, CULVERT_PROXY_ID) == 0 && strcmp(name, type_name) == 0) {
        return &proxy;
    }
    return NULL;
}

const culvert_plugin* culvert_plugin_entry(const culvert_host* host) {
    static const culvert_plugin plugin = {.size = sizeof plugin, .find = find};
    proxy_host = host->find(CULVERT_PROXY_HOST_ID);
    values = host->find(CULVERT_VALUES_ID);
    return proxy_host != NULL && values != NULL ? &plugin : NULL;
}
