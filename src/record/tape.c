#include "record/tape.h"

#include "base/text.h"
#include "record/log.h"

/* The versions of one entry, get by get. */
typedef struct {
    GArray *numbers;
    guint next;
} Track;

struct Tape {
    char *run;
    gint64 horizon;
    GHashTable *tracks;
    GStringChunk *texts;
    GPtrArray *gets; /* each as describe() gives it */
    guint position;
    guint diverged_at; /* from 1; 0 if not yet */
    char *found;       /* the get that was made at `diverged_at` */
};

static void track_free(gpointer data)
{
    g_array_unref(((Track *)data)->numbers);
    g_free(data);
}

static char *describe(const char *entry, gboolean allowed)
{
    return g_strconcat(entry, allowed ? "" : " (refused)", NULL);
}

static void take_get(json_t *get, gpointer data)
{
    Tape *tape = data;
    char *entry = g_string_chunk_insert_const(tape->texts, json_get_string(get, "entry"));
    g_autofree char *text = describe(entry, json_get_boolean(get, "allowed"));
    g_ptr_array_add(tape->gets, g_string_chunk_insert_const(tape->texts, text));
    Track *track = g_hash_table_lookup(tape->tracks, entry);
    if (!track) {
        track = g_new(Track, 1);
        *track = (Track){g_array_new(FALSE, FALSE, sizeof(gint64)), 0};
        g_hash_table_insert(tape->tracks, entry, track);
    }
    gint64 number = json_get_integer(get, "version");
    g_array_append_val(track->numbers, number);
}

Tape *tape_load(const Store *store, const char *run, GError **error)
{
    g_autoptr(json_t) header = log_find(store, run, error);
    if (!header)
        return NULL;
    Tape *tape = g_new(Tape, 1);
    *tape = (Tape){g_strdup(json_get_string(header, "run")), json_get_integer(header, "horizon"),
                   g_hash_table_new_full(g_str_hash, g_str_equal, NULL, track_free),
                   g_string_chunk_new(4096), .gets = g_ptr_array_new()};
    if (log_read(store, tape->run, take_get, tape, error))
        return tape;
    tape_free(tape);
    return NULL;
}

void tape_free(Tape *tape)
{
    g_free(tape->run);
    g_hash_table_unref(tape->tracks);
    g_string_chunk_free(tape->texts);
    g_ptr_array_unref(tape->gets);
    g_free(tape->found);
    g_free(tape);
}

gint64 tape_horizon(const Tape *tape)
{
    return tape->horizon;
}

gboolean tape_find(const Tape *tape, Database *database, const char *domain, const char *name,
                   Version *version, GError **error)
{
    g_autofree char *entry = g_strconcat(domain, "/", name, NULL);
    const Track *track = g_hash_table_lookup(tape->tracks, entry);
    return entries_find(database, domain, name, track ? ENTRIES_NOW : tape->horizon,
                        track ? g_array_index(track->numbers, gint64, track->next) : ENTRIES_NOW,
                        version, error);
}

void tape_advance(Tape *tape, const char *entry, gboolean allowed)
{
    Track *track = g_hash_table_lookup(tape->tracks, entry);
    if (track && track->next + 1 < track->numbers->len)
        track->next++;
    g_autofree char *text = describe(entry, allowed);
    if (!tape->diverged_at && (tape->position >= tape->gets->len ||
                               !g_str_equal(text, tape->gets->pdata[tape->position]))) {
        tape->diverged_at = tape->position + 1;
        tape->found = g_steal_pointer(&text);
    }
    tape->position++;
}

json_t *tape_compare(Tape *tape, char **warning)
{
    guint at = tape->diverged_at                  ? tape->diverged_at
               : tape->position < tape->gets->len ? tape->position + 1
                                                  : 0;
    const char *expected = at && at <= tape->gets->len ? tape->gets->pdata[at - 1] : NULL;
    *warning = at ? g_strdup_printf("the replay diverges at get %u: run %s read %s, this one %s",
                                    at, tape->run, expected ? expected : "nothing more",
                                    tape->found ? tape->found : "nothing more")
                  : NULL;
    return json_pack("{ss sb so ss? ss?}", "run", tape->run, "diverged", at != 0, "at",
                     at ? json_integer(at) : json_null(), "expected", expected, "found",
                     tape->found);
}
