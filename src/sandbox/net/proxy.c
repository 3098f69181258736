#include "sandbox/net/proxy.h"

#include <poll.h>

#include "base/error.h"
#include "base/file.h"
#include "sandbox/net/socket.h"

enum {
    DEFAULT_PORT = 80,
    ANSWER_MS = 60000,
    LONGEST_ANSWER = 16384,
};

static char *encode_credentials(const char *start, const char *end)
{
    g_autofree char *typed = g_strndup(start, (gsize)(end - start));
    g_autofree char *plain = g_uri_unescape_string(typed, NULL);
    g_autofree char *pair = g_strconcat(plain ? plain : typed, strchr(typed, ':') ? "" : ":", NULL);
    return g_base64_encode((guchar *)pair, strlen(pair));
}

Proxy *proxy_parse(const char *url, GError **error)
{
    const char *mark = strstr(url, "://");
    if (mark && g_ascii_strncasecmp(url, "http://", strlen("http://")) != 0) {
        error_set(error, "https_proxy does not start with http://, the only kind that berth uses");
        return NULL;
    }
    const char *start = mark ? mark + strlen("://") : url, *at = strrchr(start, '@');
    const char *place = at ? at + 1 : start;
    g_autofree char *address = g_strndup(place, strcspn(place, "/"));
    g_autoptr(AllowedHost) host = allowed_host_parse(address, NULL);
    if (!host || *host->name == '*') {
        error_set(error, "https_proxy is not http://[USER:PASSWORD@]HOST[:PORT]");
        return NULL;
    }
    Proxy *proxy = g_new(Proxy, 1);
    *proxy = (Proxy){.host = g_steal_pointer(&host->name),
                     .port = host->port ? host->port : DEFAULT_PORT,
                     .credentials = at ? encode_credentials(start, at) : NULL};
    return proxy;
}

void proxy_free(Proxy *proxy)
{
    g_free(proxy->host);
    g_free(proxy->credentials);
    g_free(proxy);
}

static gboolean is_in_range(const char *range, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(range, "/", 2);
    Ip prefix, ip;
    guint64 bits;
    return ip_parse(parts[0], &prefix) && ip_parse(name, &ip) &&
           g_ascii_string_to_unsigned(parts[1], 10, 0, ip_is_v4(&prefix) ? 32 : 128, &bits, NULL) &&
           ip_has_prefix(&ip, &prefix, (guint)bits + (ip_is_v4(&prefix) ? 96 : 0));
}

/* As for curl, an item covers its subdomains, with or without a leading dot. */
static gboolean covers(const char *item, const char *name, guint16 port)
{
    if (strchr(item, '/'))
        return is_in_range(item, name);
    g_autoptr(AllowedHost) host = allowed_host_parse(item + strspn(item, "*."), NULL);
    if (!host)
        return g_str_equal(item, "*");
    g_autofree char *suffix = g_strconcat(".", host->name, NULL);
    return (!host->port || host->port == port) &&
           (g_str_equal(name, host->name) || g_str_has_suffix(name, suffix));
}

gboolean proxy_is_bypassed(const char *no_proxy, const char *name, guint16 port)
{
    g_auto(GStrv) items = g_strsplit_set(no_proxy, ", \t", -1);
    for (char **item = items; *item; item++)
        if (covers(*item, name, port))
            return TRUE;
    return FALSE;
}

/* One byte at a time, as a server may speak first, and its data follows the proxy's answer at
 * once. */
static gboolean read_answer(int fd, GString *answer, GError **error)
{
    while (!g_str_has_suffix(answer->str, "\n\r\n") && !g_str_has_suffix(answer->str, "\n\n")) {
        char c = 0;
        if (!socket_wait(fd, POLLIN, ANSWER_MS) || recv(fd, &c, 1, 0) < 0)
            return error_errno(error, "the proxy did not answer");
        if (!c || answer->len >= LONGEST_ANSWER)
            return error_set(error, "the proxy gave no HTTP answer");
        g_string_append_c(answer, c);
    }
    return TRUE;
}

gboolean proxy_tunnel(const Proxy *proxy, int fd, const char *name, guint16 port, GError **error)
{
    g_autofree char *target = hosts_format(name, port);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (proxy->credentials)
        g_string_append_printf(text, "Proxy-Authorization: Basic %s\r\n", proxy->credentials);
    g_string_append(text, "\r\n");
    if (!fd_write_all(fd, text->str, text->len))
        return error_errno(error, "cannot write to the proxy");
    if (!read_answer(fd, g_string_truncate(text, 0), error))
        return FALSE;
    const char *code = text->str + strcspn(text->str, " ");
    code += strspn(code, " ");
    if (!g_str_has_prefix(text->str, "HTTP/") || strspn(code, G_CSET_DIGITS) != 3)
        return error_set(error, "the proxy gave no HTTP answer");
    return *code == '2' || error_set(error, "the proxy answered with status %.3s", code);
}
