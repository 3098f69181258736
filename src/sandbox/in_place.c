#include "sandbox/in_place.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mention.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/expressible.h"
#include "policy/places.h"
#include "policy/rules.h"
#include "sandbox/landlock.h"
#include "sandbox/overlap.h"
#include "sandbox/relink.h"
#include "sandbox/supervisor.h"
#include "shim/contract.h"

#define SHIM_DIR "../lib/berth"

enum {
    MAX_NOTES = 4096
};

typedef struct {
    const Launch *launch;
    Overlap *overlap; /* NULL if no other run shares the stage */
    Layout *layout;
    GStrv argv;
    GStrv environment;
    char *notes;
} Translation;

static void translation_clear(Translation *self)
{
    g_clear_pointer(&self->layout, layout_free);
    g_clear_pointer(&self->overlap, overlap_free);
    g_strfreev(self->argv);
    g_strfreev(self->environment);
    g_free(self->notes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

/* Each item of a list that names something in /berth or the workspace gets its real path. */
static char *translate_list(const Translation *self, const char *list, const char *separator)
{
    g_auto(GStrv) items = g_strsplit(list, separator, -1);
    for (char **item = items; *item; item++) {
        g_autofree char *inside = *item;
        *item = path_below(inside, "/berth") || path_below(inside, self->launch->policy->workspace)
                    ? layout_to_real(self->layout, inside)
                    : g_strdup(inside);
    }
    return g_strjoinv(separator, items);
}

static char *translate_assignment(const Translation *self, const char *text)
{
    const char *value = *text == '/' ? NULL : strchr(text, '=');
    /* A variable such as MAVEN_OPTS holds options, each of which may name a path. */
    if (value && value[1] == '-' && strstr(value, "=/berth/") && *text != '-') {
        g_auto(GStrv) options = g_strsplit(value + 1, " ", -1);
        for (char **option = options; *option; option++) {
            g_autofree char *inside = *option;
            *option = translate_assignment(self, inside);
        }
        g_autofree char *joined = g_strjoinv(" ", options);
        return g_strdup_printf("%.*s=%s", (int)(value - text), text, joined);
    }
    g_autofree char *real = translate_list(self, value ? value + 1 : text, ":");
    return g_strdup_printf("%.*s%s", value ? (int)(value + 1 - text) : 0, text, real);
}

/* The workspace may also be named within a word, which may be a shell's script. */
static GStrv translate_all(const Translation *self, char *const *texts)
{
    const char *workspace = self->launch->policy->workspace;
    g_autofree char *real = layout_to_real(self->layout, workspace);
    GStrv all = g_new0(char *, g_strv_length((char **)texts) + 1);
    for (guint i = 0; texts[i]; i++) {
        all[i] = translate_assignment(self, texts[i]);
        if (real && mention_is_plain(real) && !path_below(real, workspace))
            mention_move(&all[i], workspace, real);
    }
    return all;
}

/* Files that berth made name paths inside too. */
static gboolean translate_file(const Translation *self, const Rule *rule, GError **error)
{
    gboolean is_stand_in = rule->kind == RULE_WORKSPACE && path_has_git(rule->path);
    if (!is_stand_in && (rule->kind != RULE_FILE || !strstr(rule->source, "=/berth/")))
        return TRUE;
    g_autofree char *inside = path_join(rule->path, is_stand_in ? "objects/info/alternates" : "");
    g_autofree char *real = layout_to_real(self->layout, inside);
    Swaps *swaps = layout_swaps_for(self->layout, real);
    const Swap *earlier = swaps_find(swaps, real);
    const char *original = earlier && earlier->aside ? earlier->aside : real;
    g_autofree char *old = is_stand_in ? file_read_text(original) : NULL;
    g_autofree char *text = is_stand_in ? translate_list(self, old ? old : "", "\n")
                                        : translate_assignment(self, rule->source);
    return swaps_add_file(swaps, real, text, error);
}

static gboolean prepare_landlock(Translation *self, GError **error)
{
    const Launch *launch = self->launch;
    g_autofree char *temporary = layout_to_real(self->layout, "/tmp");
    self->argv = translate_all(self, launch->argv);
    self->environment = translate_all(self, launch->environment);
    if (temporary)
        self->environment = g_environ_setenv(self->environment, "TMPDIR", temporary, FALSE);
    for (guint i = 0; i < launch->rules->len; i++)
        if (!translate_file(self, launch->rules->pdata[i], error))
            return FALSE;
    return TRUE;
}

static char *format_table(const Translation *self, const char *library, GError **error)
{
    const GArray *mappings = self->layout->mappings;
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_ptr_array_add(lines, (char *)library);
    g_ptr_array_add(lines, self->notes);
    for (guint i = 0; i < mappings->len; i++) {
        g_ptr_array_add(lines, g_array_index(mappings, Mapping, i).inside);
        g_ptr_array_add(lines, g_array_index(mappings, Mapping, i).real);
    }
    for (guint i = 0; i < lines->len; i++)
        if (strpbrk(lines->pdata[i], i == 0 ? "\n :" : "\n") &&
            !error_set(error, "the shim cannot work with the path '%s'", (char *)lines->pdata[i]))
            return NULL;
    g_autofree char *table = strings_join(lines, "\n");
    if (mappings->len <= SHIM_MAX_MAPPINGS && strlen(table) + sizeof SHIM_TABLE < SHIM_MAX_TABLE)
        return g_steal_pointer(&table);
    error_set(error, "the shim maps at most %d paths, and this policy needs %u", SHIM_MAX_MAPPINGS,
              mappings->len);
    return NULL;
}

static gboolean prepare_shim(Translation *self, GError **error)
{
    const Launch *launch = self->launch;
    g_autofree char *beside = places_beside_program(SHIM_DIR);
    g_autofree char *dir = resolve_to_path(beside);
    g_autofree char *library = path_join(dir, "shim.so");
    if (access(library, R_OK) < 0)
        return error_errno(error, "cannot find the shim '%s'", library);
    self->notes = path_join(self->layout->temporary, "notes");
    rules_add(self->layout->grants, RULE_FILE, ACCESS_READ_ONLY, dir, NULL, ORIGIN_DEFAULT);
    rules_add(self->layout->grants, RULE_FILE, ACCESS_READ_WRITE, self->notes, NULL,
              ORIGIN_DEFAULT);
    layout_keep(self->layout, dir);
    g_autofree char *table = format_table(self, library, error);
    if (!table || !file_create(self->notes, "", 0600, error))
        return FALSE;

    const char *own = g_environ_getenv((char **)launch->environment, "LD_PRELOAD");
    GStrv environment = g_strdupv((char **)launch->environment);
    environment = g_environ_setenv(environment, own ? SHIM_WAS "LD_PRELOAD" : SHIM_NOT "LD_PRELOAD",
                                   own ? own : "", TRUE);
    environment = g_environ_setenv(environment, "LD_PRELOAD", library, TRUE);
    self->environment = g_environ_setenv(environment, SHIM_TABLE, table, TRUE);

    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *start = path_join(dir, "start");
    g_strv_builder_add_many(argv, start, self->notes, NULL);
    g_strv_builder_addv(argv, (const char **)launch->argv);
    self->argv = g_strv_builder_end(argv);
    return TRUE;
}

/* Reads the shim's notes. The command can forge them, but that only keeps its own outputs from
 * being shared. */
static void read_notes(const char *file, Ending *ending)
{
    char text[MAX_NOTES] = "";
    auto_fd int fd = file_open_regular_at(AT_FDCWD, file, &(struct stat){0});
    fd_read_all(fd, text, sizeof text - 1, 0);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (**line == SHIM_NOTE_BYPASS && !*ending->bypassed_by)
            g_strlcpy(ending->bypassed_by, *line + 1, sizeof ending->bypassed_by);
        if (**line == SHIM_NOTE_EXEC_FAILED && (ending->status == 126 || ending->status == 127))
            ending->exec_errno = (int)g_ascii_strtoll(*line + 1, NULL, 10);
    }
}

static gboolean lay_out(Translation *self, GError **error)
{
    const Launch *launch = self->launch;
    if (launch->shared && !(self->overlap = overlap_join(launch->shared, error)))
        return FALSE;
    const char *root = self->overlap ? overlap_root(self->overlap) : launch->root;
    Swaps *common = self->overlap ? overlap_swaps(self->overlap) : NULL;
    if (!(self->layout = layout_new(launch->policy, launch->rules, root, common, error)))
        return FALSE;
    /* A real path into the store must not be mapped a second time. */
    layout_keep(self->layout, launch->store);
    return TRUE;
}

static gboolean prepare(Translation *self, GError **error)
{
    return (self->launch->policy->backend->preloads ? prepare_shim : prepare_landlock)(self, error);
}

static gboolean execute(const Translation *self, int end_fd, Ending *ending, GError **error)
{
    const Launch *launch = self->launch;
    gboolean has_shim = launch->policy->backend->preloads;
    g_autofree char *workspace = layout_to_real(self->layout, launch->workspace);
    g_autofree char *directory = layout_to_real(self->layout, launch->directory);
    Launch real = *launch;
    real.rules = self->layout->grants;
    real.argv = self->argv;
    real.environment = self->environment;
    real.workspace = has_shim || !workspace ? launch->workspace : workspace;
    real.directory = directory ? directory : launch->directory;
    real.leftover = self->layout->temporary;
    real.end_fd = end_fd;
    real.has_overlay = FALSE;
    real.mappings = self->layout->mappings;
    if (!supervisor_execute(&real, ending, error))
        return FALSE;
    if (has_shim)
        read_notes(self->notes, ending);
    /* The shim's own first program is no part of the command. */
    if (has_shim && launch->sighting && launch->sighting->programs)
        g_hash_table_remove(launch->sighting->programs, self->argv[0]);
    return TRUE;
}

static gboolean execute_alone(Translation *self, Ending *ending, GError **error)
{
    const Launch *launch = self->launch;
    Layout *layout = self->layout;
    Relink there = {
        .lasting = layout->lasting, .swaps = layout->swaps, .starting = layout->mappings};
    Relink back = {.lasting = layout->lasting, .swaps = layout->swaps, .ended = layout->mappings};
    auto_fd int clock = open(layout->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Init must not mark the end: the stage is not as the command left it until the layout is
     * undone. */
    gboolean done = prepare(self, error) && relink_all(&there, error) &&
                    execute(self, -1, ending, error) &&
                    layout_mark_end(clock, &ending->ended_at, error);
    fchmod(clock, 0700); /* the command may have closed /berth */
    done = swaps_undo(layout->swaps, launch->kept, done ? error : NULL) && done;
    done = relink_all(&back, done ? error : NULL) && done;
    g_clear_pointer(&self->layout, layout_free);
    if (done && launch->end_fd >= 0 && ending->limit != HIT_TIMEOUT)
        fd_write_all(launch->end_fd, &launch->end_mark, 1);
    return done;
}

gboolean in_place_execute(const Launch *launch, Ending *ending, GError **error)
{
    g_auto(Translation) self = {.launch = launch};
    *ending = (Ending){0};
    if (landlock_version() < LANDLOCK_FILES)
        return error_set(error,
                         "this back end needs Landlock of Linux 5.19 or later; see 'berth doctor'");
    if (!expressible_check(launch->policy, launch->rules, error) || !lay_out(&self, error))
        return FALSE;
    if (!self.overlap)
        return execute_alone(&self, ending, error);
    return prepare(&self, error) && overlap_start(self.overlap, self.layout, error) &&
           execute(&self, launch->end_fd, ending, error);
}

gboolean in_place_restore(const char *shared, const char *kept, gint64 *ended_at, GError **error)
{
    return overlap_restore(shared, kept, ended_at, error);
}

char *in_place_find_moved(const char *shared, const char *spot)
{
    return overlap_find_moved(shared, spot);
}
