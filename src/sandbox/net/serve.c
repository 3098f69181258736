#include "sandbox/net/serve.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/net/dial.h"
#include "sandbox/net/link.h"
#include "sandbox/net/names.h"
#include "sandbox/net/socket.h"

enum {
    MOST_LINKS = 4096, /* further connections wait to be accepted */
    MOST_DIALS = 128,
    MOST_NOTED = 100,
    SPARE_DESCRIPTORS = 3 * MOST_DIALS + 16,
    /* After the command has ended, how long a peer may take no data, and how long all may take. */
    SILENCE_MS = 2000,
    LINGER_MS = 10000,
};

typedef struct {
    const Policy *policy;
    int inside;
    int dialled[2]; /* a pipe of pointers to the dials that have ended */
    guint dials;
    guint most_links;
    GPtrArray *links;
    Conduit conduit;
    Names *names;
    GHashTable *foreign; /* the names that only the proxy can resolve */
    json_t *notes;
} Server;

typedef struct {
    const GPtrArray *hosts;
    int inside;
    int done;
    char *name; /* NULL for a connection from the host */
    guint16 port;
    gboolean is_foreign;
    int caller;
    int callee;
    GError *error;
} Dial;

/* `port` is 0 for a name that was only looked up, and `reason` NULL for what is not allowed. */
static void note(Server *self, const char *name, guint16 port, const char *reason)
{
    json_t *list = json_object_get(self->notes, reason ? "failed" : "refused");
    for (gsize i = 0; i < json_array_size(list); i++)
        if (json_get_integer(json_array_get(list, i), "port") == port &&
            g_str_equal(json_get_string(json_array_get(list, i), "name"), name))
            return;
    if (json_array_size(list) >= MOST_NOTED) {
        json_object_set_new(self->notes, "truncated", json_true());
        return;
    }
    json_t *item = json_pack("{so so}", "name", json_text(name), "port",
                             port ? json_integer(port) : json_null());
    if (reason)
        json_object_set_new(item, "reason", json_text(reason));
    json_array_append_new(list, item);
}

static gpointer run_dial(gpointer data)
{
    Dial *dial = data;
    dial->callee =
        !dial->name ? dial_inside(dial->inside, dial->port)
        : g_str_equal(dial->name, HOSTS_LOCAL)
            ? dial_local(dial->port, &dial->error)
            : dial_host(dial->hosts, dial->name, dial->port, &dial->is_foreign, &dial->error);
    fd_write_all(dial->done, &data, sizeof data);
    return NULL;
}

static void finish_dial(Server *self, Dial *dial)
{
    self->dials--;
    if (dial->callee < 0)
        socket_reset(&dial->caller);
    else
        g_ptr_array_add(self->links, dial->name ? link_new(dial->caller, dial->callee)
                                                : link_new(dial->callee, dial->caller));
    if (dial->is_foreign)
        g_hash_table_add(self->foreign, g_strdup(dial->name));
    if (dial->name && dial->error)
        note(self, dial->name, dial->port, dial->error->message);
    g_clear_error(&dial->error);
    g_free(dial->name);
    g_free(dial);
}

/* The allowed name that the command called, or NULL. */
static char *find_called(const Server *self, int fd, guint16 port)
{
    struct sockaddr_storage address = {0};
    Ip ip;
    if (getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return NULL;
    socket_read_address((struct sockaddr *)&address, &ip);
    g_autofree char *name = names_find(self->names, &ip);
    if (!name || !hosts_allow(self->policy->hosts, name, port))
        return NULL;
    /* The host's service may listen on only one of the two addresses of localhost. */
    return (g_str_equal(name, "127.0.0.1") || g_str_equal(name, "::1")) &&
                   hosts_allow(self->policy->hosts, HOSTS_LOCAL, port)
               ? g_strdup(HOSTS_LOCAL)
               : g_steal_pointer(&name);
}

static void take_connection(Server *self, const Door *door)
{
    int fd = accept4(door->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    char *name = fd >= 0 && door->kind == DOOR_OUT ? find_called(self, fd, door->port) : NULL;
    if (fd < 0 || (door->kind == DOOR_OUT && !name)) {
        socket_reset(&fd);
        return;
    }
    Dial *dial = g_new(Dial, 1);
    *dial = (Dial){.hosts = self->policy->hosts,
                   .inside = self->inside,
                   .done = self->dialled[1],
                   .name = name,
                   .port = door->port,
                   .is_foreign = name && g_hash_table_contains(self->foreign, name),
                   .caller = fd,
                   .callee = -1};
    self->dials++;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_dial, dial) == 0) {
        pthread_detach(thread);
        return;
    }
    if (name)
        error_set(&dial->error, "cannot start a thread");
    finish_dial(self, dial);
}

static void answer_query(Server *self, int fd)
{
    guchar query[NAMES_PACKET_SIZE], answer[NAMES_PACKET_SIZE];
    struct sockaddr_storage asker;
    socklen_t length = sizeof asker;
    gssize size = recvfrom(fd, query, sizeof query, 0, (struct sockaddr *)&asker, &length);
    g_autofree char *refused = NULL;
    gsize answered = size > 0 ? names_answer(self->names, query, (gsize)size, answer, &refused) : 0;
    if (answered)
        sendto(fd, answer, answered, 0, (struct sockaddr *)&asker, length);
    if (refused)
        note(self, refused, 0, NULL);
}

static void watch_ports(Server *self, int fd)
{
    union {
        struct iphdr v4;
        struct ip6_hdr v6;
        guint16 words[32];
    } packet = {0};
    if (recv(fd, &packet, sizeof packet, 0) <= 0)
        return;
    gboolean is_v4 = packet.v4.version == IPVERSION;
    Ip ip = is_v4 ? (Ip){.s6_addr32 = {0, 0, htonl(0xffff), packet.v4.daddr}} : packet.v6.ip6_dst;
    guint16 port = ntohs(packet.words[(is_v4 ? sizeof packet.v4 : sizeof packet.v6) / 2 + 1]);
    g_autofree char *name = names_find(self->names, &ip);
    if (name && port && !hosts_allow(self->policy->hosts, name, port))
        note(self, name, port, NULL);
}

static gboolean has_room(const Server *self)
{
    return self->dials < MOST_DIALS && self->links->len + self->dials < self->most_links;
}

static void open_door(Server *self, const Door *door)
{
    if (door->kind == DOOR_NAMES)
        answer_query(self, door->fd);
    else if (door->kind == DOOR_WATCH)
        watch_ports(self, door->fd);
    else if (has_room(self))
        take_connection(self, door);
}

/* Waits for events and handles them. `control` is -1 once the command has ended. Returns how many
 * there were, or -1 when `control` is readable. */
static int take_turn(Server *self, const GArray *doors, int control, int timeout)
{
    guint links = self->links->len, count = 2 + doors->len + 2 * links;
    g_autofree struct pollfd *fds = g_new(struct pollfd, count);
    struct pollfd *at_doors = fds + 2, *at_links = at_doors + doors->len;
    fds[0] = (struct pollfd){.fd = control, .events = POLLIN};
    fds[1] = (struct pollfd){.fd = self->dialled[0], .events = POLLIN};
    for (guint i = 0; i < doors->len; i++) {
        const Door *door = &g_array_index(doors, Door, i);
        gboolean is_shut = door->kind == DOOR_PUBLISHED ? control < 0 || !has_room(self)
                                                        : door->kind == DOOR_OUT && !has_room(self);
        at_doors[i] = (struct pollfd){.fd = is_shut ? -1 : door->fd, .events = POLLIN};
    }
    for (gsize i = 0; i < links; i++)
        link_prepare(self->links->pdata[i], at_links + 2 * i);
    int ready = poll(fds, count, timeout);
    for (gsize i = links; ready > 0 && i-- > 0;)
        if (!link_dispatch(self->links->pdata[i], at_links + 2 * i, &self->conduit))
            g_ptr_array_remove_index_fast(self->links, (guint)i);
    for (guint i = 0; i < doors->len; i++)
        if (at_doors[i].revents)
            open_door(self, &g_array_index(doors, Door, i));
    gpointer dial;
    if (fds[1].revents && read(self->dialled[0], &dial, sizeof dial) == sizeof dial)
        finish_dial(self, dial);
    return fds[0].revents ? -1 : MAX(ready, 0);
}

/* A command may send data and exit at once. The kernel would still deliver that data, so the relay
 * does too. */
static void linger(Server *self, const GArray *doors)
{
    gint64 deadline = time_now(CLOCK_MONOTONIC) + LINGER_MS * NS_PER_MS;
    gboolean is_busy;
    do {
        for (guint i = self->links->len; i-- > 0;)
            if (link_has_delivered(self->links->pdata[i]))
                g_ptr_array_remove_index_fast(self->links, i);
        is_busy = self->links->len + self->dials > 0;
    } while (take_turn(self, doors, -1, is_busy ? SILENCE_MS : 0) > 0 &&
             time_now(CLOCK_MONOTONIC) < deadline);
}

static guint count_most_links(guint doors)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    gint64 left = (gint64)MIN(files.rlim_max, G_MAXINT) - SPARE_DESCRIPTORS - doors;
    return (guint)CLAMP(left / 2, 16, MOST_LINKS);
}

json_t *serve_doors(const Doors *doors, const Policy *policy, int inside, int control)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func((GDestroyNotify)link_free);
    g_autoptr(Names) names = names_new(policy->hosts, doors->has_v6);
    g_autoptr(GHashTable) foreign = string_set_new();
    Server self = {.policy = policy,
                   .inside = inside,
                   .most_links = count_most_links(doors->all->len),
                   .links = links,
                   .names = names,
                   .foreign = foreign};
    if (pipe2(self.dialled, O_CLOEXEC) < 0 || !conduit_open(&self.conduit))
        return NULL;
    self.notes = json_pack("{s[] s[] sb}", "refused", "failed", "truncated", FALSE);
    while (take_turn(&self, doors->all, control, -1) >= 0)
        continue;
    linger(&self, doors->all);
    return self.notes;
}
