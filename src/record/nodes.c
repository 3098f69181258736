#include "record/nodes.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "record/node_kind.h"

/* A node is a NodeKind in its low bits, and above them a domain's index, a version's id, a recall's
 * number or the serial number of a summary. */
enum {
    KIND_BITS = 4,
    REFUSED = 8, /* with NODE_ENTRY: a node that shows neither size nor time */
};

typedef struct {
    guint64 node;
    gint64 newest; /* the id of the record's last change when this text was made */
    GBytes *text;
} Summaries;

static guint64 make_node(guint kind, guint64 number)
{
    return number << KIND_BITS | kind;
}

static NodeKind kind_of(guint64 node)
{
    return node % REFUSED;
}

static guint64 number_of(guint64 node)
{
    return node >> KIND_BITS;
}

static void summaries_free(gpointer data)
{
    g_bytes_unref(((Summaries *)data)->text);
    g_free(data);
}

Nodes nodes_new(View *view, gboolean all_domains)
{
    G_STATIC_ASSERT((int)NODE_ROOT == (int)NODES_ROOT && (int)NODE_RECALL < (int)REFUSED);
    return (Nodes){view, all_domains, g_hash_table_new_full(NULL, NULL, NULL, summaries_free), 0};
}

void nodes_clear(Nodes *nodes)
{
    g_clear_pointer(&nodes->summaries, g_hash_table_unref);
}

static int fail(const Nodes *nodes, GError *error)
{
    view_note_trouble(nodes->view, error);
    return EIO;
}

static struct stat describe(guint64 node, gint64 size, gint64 time)
{
    NodeKind kind = kind_of(node);
    gboolean is_file = kind == NODE_SUMMARIES || kind == NODE_ENTRY || kind == NODE_RECALL;
    struct timespec when = {time / NS_PER_SECOND, time % NS_PER_SECOND};
    return (struct stat){.st_ino = node,
                         .st_mode =
                             !is_file ? S_IFDIR | 0555 : S_IFREG | (node & REFUSED ? 0 : 0444),
                         .st_nlink = 1,
                         .st_uid = geteuid(),
                         .st_gid = getegid(),
                         .st_size = size,
                         .st_blocks = (size + 511) / 512,
                         .st_atim = when,
                         .st_mtim = when,
                         .st_ctim = when};
}

static struct stat describe_entry(const Version *version, Decision decision)
{
    return decision == DECISION_ALLOWED
               ? describe(make_node(NODE_ENTRY, (guint64)version->id), version->size, version->time)
               : describe(make_node(NODE_ENTRY | REFUSED, (guint64)version->id), 0, 0);
}

static const char *domain_of(const Nodes *nodes, guint64 node)
{
    return nodes->view->granted.domains->pdata[number_of(node)];
}

static int find_new_domains(const Nodes *nodes)
{
    GError *error = NULL;
    g_autoptr(GPtrArray) all =
        nodes->all_domains ? entries_list_domains(nodes->view->database, &error) : NULL;
    for (guint i = 0; all && i < all->len; i++)
        strings_add_once(nodes->view->granted.domains, all->pdata[i]);
    return error ? fail(nodes, error) : 0;
}

/* NULL if the node is not a text that berth generates, or is out of date. */
static GBytes *find_text(const Nodes *nodes, guint64 node)
{
    if (kind_of(node) == NODE_RECALL && number_of(node) <= nodes->view->recalls->len)
        return nodes->view->recalls->pdata[number_of(node) - 1];
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, nodes->summaries);
    for (Summaries *summaries; g_hash_table_iter_next(&iter, NULL, (void **)&summaries);)
        if (summaries->node == node)
            return summaries->text;
    return NULL;
}

static int look_up_summaries(Nodes *nodes, const char *domain, struct stat *st)
{
    GError *error = NULL;
    gint64 newest;
    Summaries *summaries = g_hash_table_lookup(nodes->summaries, domain);
    if (!entries_newest(nodes->view->database, &newest, &error))
        return fail(nodes, error);
    if (!summaries || summaries->newest != newest) {
        GBytes *text = view_summarise(nodes->view, domain, &error);
        if (!text)
            return fail(nodes, error);
        gboolean same = summaries && g_bytes_equal(summaries->text, text);
        Summaries made = {same ? summaries->node : make_node(NODE_SUMMARIES, ++nodes->serial),
                          newest, text};
        summaries = g_memdup2(&made, sizeof made);
        g_hash_table_insert(nodes->summaries, (char *)domain, summaries);
    }
    return nodes_stat(nodes, summaries->node, st);
}

static char *find_path(const Nodes *nodes, guint64 parent, const char *name)
{
    NodeKind kind = kind_of(parent);
    return g_build_filename(kind == NODE_ROOT     ? ""
                            : kind == NODE_DOMAIN ? domain_of(nodes, parent)
                                                  : RECORD_RECALLS,
                            kind == NODE_OWN_RECALLS ? nodes->view->run : "", name, NULL);
}

int nodes_look_up(Nodes *nodes, guint64 parent, const char *name, struct stat *st)
{
    View *view = nodes->view;
    int failure = parent == NODES_ROOT ? find_new_domains(nodes) : 0;
    g_autofree char *path = find_path(nodes, parent, name);
    guint number = 0;
    NodeKind kind = node_kind_classify(path, view->granted.domains, view->run, &number);
    if (failure || kind == NODE_NONE || (kind == NODE_RECALL && number > view->recalls->len))
        return failure ? failure : ENOENT;
    if (kind == NODE_SUMMARIES)
        return look_up_summaries(nodes, domain_of(nodes, parent), st);
    if (kind == NODE_DOMAIN)
        g_ptr_array_find_with_equal_func(view->granted.domains, name, g_str_equal, &number);
    if (kind != NODE_ENTRY)
        return nodes_stat(nodes, make_node(kind, number), st);

    GError *error = NULL;
    Version version;
    Decision decision = view_judge(view, domain_of(nodes, parent), name, &version, &error);
    if (decision <= DECISION_ABSENT)
        return error ? fail(nodes, error) : ENOENT;
    *st = describe_entry(&version, decision);
    return 0;
}

int nodes_stat(Nodes *nodes, guint64 node, struct stat *st)
{
    NodeKind kind = kind_of(node);
    GBytes *text = find_text(nodes, node);
    *st = describe(node, text ? (gint64)g_bytes_get_size(text) : 0, 0);
    if (kind != NODE_ENTRY)
        return text || S_ISDIR(st->st_mode) ? 0 : ESTALE;
    GError *error = NULL;
    Version version;
    if (!entries_find_by_id(nodes->view->database, (gint64)number_of(node), &version, &error))
        return fail(nodes, error);
    *st = describe_entry(&version, node & REFUSED ? DECISION_REFUSED : DECISION_ALLOWED);
    return 0;
}

/* The node may be older than its entry, through a race or a descriptor that is opened anew. On
 * ESTALE the kernel looks the name up again. */
int nodes_open(Nodes *nodes, guint64 node, pid_t pid, GBytes **content)
{
    View *view = nodes->view;
    if (kind_of(node) != NODE_ENTRY) {
        GBytes *text = find_text(nodes, node);
        *content = text ? g_bytes_ref(text) : NULL;
        return text ? 0 : ESTALE;
    }
    GError *error = NULL;
    Version asked, now;
    if (!entries_find_by_id(view->database, (gint64)number_of(node), &asked, &error))
        return fail(nodes, error);
    Decision decision = view_judge(view, asked.domain, asked.name, &now, &error);
    if (decision == DECISION_FAILED)
        return fail(nodes, error);
    if (decision == DECISION_ALLOWED && describe_entry(&now, decision).st_ino != node)
        return ESTALE;
    g_autoptr(GBytes) bytes = decision == DECISION_ALLOWED
                                  ? content_load(view->database, now.hash, now.size, &error)
                                  : NULL;
    if (error || !view_log_get(view, decision == DECISION_ABSENT ? &asked : &now, decision, "open",
                               pid, &error))
        return fail(nodes, error);
    *content = g_steal_pointer(&bytes);
    return *content ? 0 : decision == DECISION_REFUSED ? EACCES : ENOENT;
}

typedef struct {
    NodeFunc take;
    gpointer data;
} Listing;

static void list_node(const Listing *listing, const char *name, NodeKind kind, guint64 number)
{
    struct stat st = describe(make_node(kind, number), 0, 0);
    listing->take(name, &st, listing->data);
}

static gboolean list_entry(const Version *version, gpointer listing)
{
    list_node(listing, version->name, NODE_ENTRY, (guint64)version->id);
    return TRUE;
}

int nodes_list(Nodes *nodes, guint64 node, NodeFunc take, gpointer data)
{
    View *view = nodes->view;
    Listing listing = {take, data};
    NodeKind kind = kind_of(node);
    int failure = kind == NODE_ROOT ? find_new_domains(nodes) : 0;
    list_node(&listing, ".", kind, number_of(node));
    list_node(&listing, "..", kind == NODE_OWN_RECALLS ? NODE_RECALLS : NODE_ROOT, 0);
    for (guint i = 0; kind == NODE_ROOT && i < view->granted.domains->len; i++)
        list_node(&listing, view->granted.domains->pdata[i], NODE_DOMAIN, i);
    if (kind == NODE_ROOT)
        list_node(&listing, RECORD_RECALLS, NODE_RECALLS, 0);
    if (kind == NODE_RECALLS)
        list_node(&listing, view->run, NODE_OWN_RECALLS, 0);
    for (guint i = 1; kind == NODE_OWN_RECALLS && i <= view->recalls->len; i++) {
        g_autofree char *name = node_name_recall(i);
        list_node(&listing, name, NODE_RECALL, i);
    }
    if (kind != NODE_DOMAIN)
        return failure;
    GError *error = NULL;
    list_node(&listing, RECORD_SUMMARIES, NODE_SUMMARIES, 0);
    return view_list(view, domain_of(nodes, node), list_entry, &listing, &error)
               ? 0
               : fail(nodes, error);
}
