/* A command's DNS queries, grants of hosts and ports, proxy variables, and a proxy's answer. */
#include "fuzz.h"

#include "base/file.h"
#include "sandbox/net/names.h"
#include "sandbox/net/proxy.h"

static void ask(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func((GDestroyNotify)allowed_host_free);
    g_ptr_array_add(hosts, allowed_host_parse("*.a", NULL));
    g_autoptr(Names) names = names_new(hosts, TRUE);
    guchar answer[NAMES_PACKET_SIZE];
    g_autofree char *refused = NULL;
    g_assert(names_answer(names, data, size, answer, &refused) <= sizeof answer);
    for (const char *c = refused; c && *c; c++)
        g_assert(g_ascii_isgraph(*c));
    Ip first = names_address(TRUE, NAMES_COMMAND + 1);
    g_autofree char *given = names_find(names, &first);
    g_assert(!given || (!refused && hosts_is_name(given) && g_str_has_suffix(given, ".a")));
}

static void read_grant(const char *text)
{
    published_port_parse(text, &(PublishedPort){0}, NULL);
    g_autoptr(AllowedHost) host = allowed_host_parse(text, NULL);
    if (!host)
        return;
    g_autofree char *written = hosts_format(host->name, host->port);
    g_autoptr(AllowedHost) again = allowed_host_parse(written, NULL);
    g_assert(again && again->port == host->port && g_str_equal(again->name, host->name));
}

static void hear_proxy(const uint8_t *data, size_t size)
{
    int pair[2];
    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    auto_fd int near = pair[0], far = pair[1];
    g_assert(fd_write_all(far, data, MIN(size, 20000)) && shutdown(far, SHUT_WR) == 0);
    proxy_tunnel(&(Proxy){0}, near, "a", 1, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    ask(data, size);
    read_grant(text);
    g_autoptr(Proxy) proxy = proxy_parse(text, NULL);
    g_assert(!proxy || proxy->port);
    proxy_is_bypassed(text, "b.a", 443);
    proxy_is_bypassed(text, "10.0.0.1", 443);
    hear_proxy(data, size);
    return 0;
}
