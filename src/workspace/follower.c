/* The follower: the process that makes the rounds of --follow, and decides when one is due. */
#include "workspace/round.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

enum {
    EXIT_CONFLICTS = 1,
    MAX_TOLD = 1000,
    SILENT_RETRIES = 2,
    /* Without an event, a round is made after this many times the duration of a full round. That
     * finds changes that the kernel does not report, such as an edit over NFS. */
    IDLE_FACTOR = 400,
    IDLE_MS = 2000,
    UNWATCHED_FACTOR = 5,
    UNWATCHED_MS = 250,
    RULES_QUIET_MS = 200, /* no round starts within this time of a change to the ignore rules */
};

/* A round is due when events have paused for `quiet_ms`, or have gone on for `patience_ms`. After a
 * round, the next waits at least `rest` times as long as that round took. */
typedef struct {
    gint64 quiet_ms;
    gint64 patience_ms;
    gint64 rest;
} Pace;

static const Pace USERS_EDIT = {.quiet_ms = 3, .patience_ms = 200, .rest = 0};
static const Pace COMMANDS_EDIT = {.quiet_ms = 30, .patience_ms = 500, .rest = 4};
/* The pace after a round that found nothing, as while a build outside berth writes ignored
 * files. */
static const Pace UNKNOWN_FILE = {.quiet_ms = 3, .patience_ms = 200, .rest = 4};

typedef struct {
    DirWatch *watch;
    gint64 first; /* when the events that wait for a round began; 0 if none do */
    gint64 last;
} Side;

typedef struct {
    Observer observer;
    Observer *user;
    GHashTable *told;
    Rounds rounds;
    Side outside;
    Side inside;
    gboolean must_scan;
    guint failures; /* rounds that have failed in a row */
    gint64 rules_changed;
    gboolean was_needless; /* the last round found nothing to carry */
    gint64 ended;          /* when the last round ended */
    gint64 took_ms;
    gint64 scanned; /* when the last periodic full scan was made */
    gint64 scan_ms;
} Follower;

static gint64 now_ms(void)
{
    return time_now(CLOCK_MONOTONIC) / NS_PER_MS;
}

/* Without this, every round would repeat its message about a file that cannot be carried. */
static void notice_once(Observer *observer, NoticeKind kind, const char *message)
{
    Follower *self = (Follower *)observer;
    if (g_hash_table_size(self->told) > MAX_TOLD)
        g_hash_table_remove_all(self->told);
    if (g_hash_table_add(self->told, g_strdup(message)))
        self->user->notice(self->user, kind, message);
}

/* Shows no progress, as the command is using the terminal. */
static void hide_progress(G_GNUC_UNUSED Observer *observer, G_GNUC_UNUSED const char *work,
                          G_GNUC_UNUSED guint done, G_GNUC_UNUSED guint total)
{
}

static gboolean watch_tree(DirWatch *watch, const Tree *tree, gboolean is_inside)
{
    gboolean has_new = FALSE;
    for (const Entry *entry = tree_entry(tree, 0), *end = entry + tree_size(tree); entry < end;) {
        gboolean is_skipped =
            entry->role == ROLE_MADE ||
            (is_inside && (entry->role == ROLE_INTERMEDIATE || entry_has(entry, FLAG_UNIT)));
        if (entry_is_directory(entry) && !is_skipped)
            has_new |= dir_watch_add(watch, entry->path);
        entry = is_skipped ? tree_end_of(tree, entry) : entry + 1;
    }
    return has_new;
}

static void watch_repository(DirWatch *watch, const Checkout *checkout)
{
    static const char *const parts[] = {"", "info", "refs/heads", "refs/tags", "reftable"};
    if (!checkout->git_dir)
        return;
    dir_watch_add(watch, checkout->git_dir);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *dir = g_build_filename(checkout->common_dir, parts[i], NULL);
        dir_watch_add(watch, dir);
    }
}

static void note_events(Side *side, gboolean has_events)
{
    if (!has_events)
        return;
    side->last = now_ms();
    side->first = side->first ? side->first : side->last;
}

static void hear_outside(Follower *self)
{
    DirWatch *watch = self->outside.watch;
    note_events(&self->outside, dir_watch_read(watch));
    if (!round_hears_of_rules(watch))
        return;
    dir_watch_forget(watch);
    self->must_scan = TRUE;
    self->rules_changed = now_ms();
}

static void add_watches(Follower *self)
{
    const Workspace *workspace = self->rounds.workspace;
    watch_repository(self->outside.watch, workspace->checkout);
    hear_outside(self);
    self->must_scan |= watch_tree(self->outside.watch, workspace->synced, FALSE);
    note_events(&self->outside, self->must_scan || dir_watch_has_heard(self->outside.watch));
    note_events(&self->inside, watch_tree(self->inside.watch, workspace->stage->tree, TRUE));
    if (self->outside.watch->is_short || self->inside.watch->is_short)
        observer_tell(&self->observer, NOTICE_WARNING,
                      "--follow has run out of inotify watches, so changes take longer to cross; "
                      "raise fs.inotify.max_user_watches and fs.inotify.max_user_instances");
}

static const Pace *pace_outside(const Follower *self)
{
    const DirWatch *watch = self->outside.watch;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, watch->changed);
    for (gpointer path; self->was_needless && g_hash_table_iter_next(&iter, &path, NULL);)
        if (entry_is_source(tree_find(self->rounds.workspace->synced, path)))
            return &USERS_EDIT;
    return self->was_needless ? &UNKNOWN_FILE : &USERS_EDIT;
}

static gint64 find_due(const Follower *self, const Side *side, const Pace *pace)
{
    return side->first ? MAX(MIN(side->last + pace->quiet_ms, side->first + pace->patience_ms),
                             self->ended + pace->rest * self->took_ms)
                       : G_MAXINT64;
}

static gint64 find_idle_due(const Follower *self)
{
    return self->scanned + (self->outside.watch->is_short || self->inside.watch->is_short
                                ? MAX(UNWATCHED_MS, UNWATCHED_FACTOR * self->scan_ms)
                                : MAX(IDLE_MS, IDLE_FACTOR * self->scan_ms));
}

static gint64 find_next_due(const Follower *self)
{
    gint64 due = MIN(find_due(self, &self->outside, pace_outside(self)),
                     find_due(self, &self->inside, &COMMANDS_EDIT));
    return MAX(MIN(due, find_idle_due(self)), self->rules_changed + RULES_QUIET_MS);
}

/* A round can fail because a file changed under it, which the user need not hear of. After the
 * silent retries, the next event tries again. Each retry is made with a whole scan. */
static void note_failure(Follower *self, const GError *cause)
{
    hear_outside(self);
    dir_watch_forget(self->outside.watch);
    if (!self->rounds.has_stopped && self->failures++ < SILENT_RETRIES)
        self->must_scan = TRUE;
    else
        observer_tell(&self->observer, NOTICE_WARNING, "--follow %s: %s",
                      self->rounds.has_stopped ? "has stopped" : "will try again", cause->message);
}

static void make_round(Follower *self)
{
    gint64 began = now_ms();
    Round round = {.must_scan = self->must_scan || began >= find_idle_due(self)};
    gboolean is_whole = round.must_scan;
    round.is_quiet_inside = !is_whole && !self->inside.first && !self->inside.watch->is_short;
    self->must_scan = FALSE;
    self->outside.first = self->inside.first = 0;
    dir_watch_forget(self->inside.watch);
    gint64 spent = time_now(CLOCK_PROCESS_CPUTIME_ID);
    g_autoptr(GError) cause = NULL;
    if (round_make(&self->rounds, &round, &cause))
        self->failures = 0;
    else
        note_failure(self, cause);
    self->ended = now_ms();
    self->took_ms = self->ended - began;
    self->was_needless = !round.has_carried;
    if (is_whole) {
        self->scanned = self->ended;
        self->scan_ms = (time_now(CLOCK_PROCESS_CPUTIME_ID) - spent) / NS_PER_MS;
    }
    self->must_scan |= round.is_postponed;
    add_watches(self);
}

static void follow(Follower *self, int leash)
{
    add_watches(self);
    while (!self->rounds.has_stopped) {
        /* While a round is pending, further events from the command queue up without waking this
         * process. */
        struct pollfd fds[] = {
            {.fd = leash},
            {.fd = self->outside.watch->fd, .events = POLLIN},
            {.fd = self->inside.first ? -1 : self->inside.watch->fd, .events = POLLIN}};
        poll(fds, G_N_ELEMENTS(fds), (int)CLAMP(find_next_due(self) - now_ms(), 0, G_MAXINT));
        if (fds[0].revents)
            return;
        if (fds[1].revents && self->outside.first)
            g_usleep((gulong)USERS_EDIT.quiet_ms * 1000 / 2);
        hear_outside(self);
        note_events(&self->inside, dir_watch_read(self->inside.watch));
        if (now_ms() >= find_next_due(self))
            make_round(self);
    }
}

/* The follower dies with the launcher, and by nothing else: a round that is cut short costs a
 * recovery. */
G_GNUC_NORETURN static void become_follower(Workspace *workspace, pid_t launcher, int leash)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != launcher || setsid() < 0)
        _exit(EXIT_CONFLICTS);
    static const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
    for (gsize i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    fd_close(&workspace->member);
    Follower self = {.observer = {.notice = notice_once, .progress = hide_progress},
                     .user = workspace->observer,
                     .told = string_set_new(),
                     .outside = {.watch = dir_watch_new(workspace->checkout->root)},
                     .inside = {.watch = dir_watch_new(workspace->stage->workspace_path)},
                     .must_scan = TRUE};
    workspace->observer = &self.observer;
    self.rounds = rounds_new(workspace, self.outside.watch);
    follow(&self, leash);
    _exit(self.rounds.conflicts > 0 ? EXIT_CONFLICTS : 0);
}

gboolean workspace_follow(Workspace *self, GError **error)
{
    int leash[2];
    if (pipe2(leash, O_CLOEXEC) < 0)
        return error_errno(error, "cannot start --follow");
    auto_fd int theirs = leash[0];
    auto_fd int mine = leash[1];
    pid_t launcher = getpid(), child = fork();
    if (child < 0)
        return error_errno(error, "cannot start --follow");
    if (child == 0) {
        fd_close(&mine);
        become_follower(self, launcher, theirs);
    }
    self->follower = child;
    self->leash = g_steal_fd(&mine);
    return TRUE;
}

Following workspace_stop_following(Workspace *self)
{
    if (!self->follower)
        return FOLLOWING_FINE;
    int status = 0;
    fd_close(&self->leash);
    TEMP_FAILURE_RETRY(waitpid(self->follower, &status, 0));
    self->follower = 0;
    return WIFSIGNALED(status) ? FOLLOWING_DIED : status ? FOLLOWING_CONFLICTS : FOLLOWING_FINE;
}
