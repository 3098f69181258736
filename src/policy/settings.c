#include "policy/settings.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "policy/hosts.h"
#include "policy/inside.h"
#include "policy/quantity.h"

static gboolean parse_volume(Setting *setting, GError **error)
{
    const char *value = setting->value;
    const gsize longest = 64;
    gsize length = strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
    return (length > 0 && length <= longest && g_ascii_isalnum(*value) && value[length] == ':' &&
            value[length + 1]) ||
           error_set(error,
                     "'%s' is not GROUP:PATH, where GROUP is up to %zu letters, digits, '-', '_' "
                     "and '.', "
                     "and starts with a letter or digit",
                     value, longest);
}

/* Neither of these parsers repeats the value, which may be a secret given by mistake. */
static gboolean parse_remote(Setting *setting, GError **error)
{
    const char *url = setting->value;
    if (!g_regex_match_simple("^((s3|https?)://[^/]|file://)", url, G_REGEX_CASELESS | G_REGEX_RAW,
                              0))
        return error_set(error, "write s3://BUCKET/PREFIX, https://HOST/PREFIX or file:///PATH");
    return !g_regex_match_simple("^(s3|https?)://([^/]*@|.*[?#])", url,
                                 G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
           error_set(error, "the URL has a user or a query, and would show it; put credentials in "
                            "~/.netrc or BERTH_REMOTE_TOKEN");
}

static gboolean parse_public_key(Setting *setting, GError **error)
{
    const char *key = g_strstrip(setting->value);
    return g_regex_match_simple("^" PUBLIC_KEY_PREFIX "[A-Za-z0-9+/]{43}=\\z", key, G_REGEX_RAW,
                                0) ||
           error_set(error, "that is no public key; 'berth keygen' prints one, which starts with "
                            "'" PUBLIC_KEY_PREFIX "'");
}

static gboolean parse_duration(Setting *setting, GError **error)
{
    return quantity_parse(QUANTITY_DURATION, setting->value, &setting->number, error);
}

static gboolean parse_size(Setting *setting, GError **error)
{
    return quantity_parse(QUANTITY_SIZE, setting->value, &setting->number, error);
}

static gboolean parse_count(Setting *setting, GError **error)
{
    return quantity_parse(QUANTITY_COUNT, setting->value, &setting->number, error);
}

static gboolean parse_domain(Setting *setting, GError **error)
{
    return record_check_domain(setting->value, error);
}

static gboolean parse_host(Setting *setting, GError **error)
{
    g_autoptr(AllowedHost) host = allowed_host_parse(setting->value, error);
    return host != NULL;
}

static gboolean parse_published(Setting *setting, GError **error)
{
    return published_port_parse(setting->value, &(PublishedPort){0}, error);
}

static gboolean parse_variable(Setting *setting, GError **error)
{
    if (strchr(setting->value, '=') && setting->value[strcspn(setting->value, "*?[=")] != '=')
        return error_set(error, "a glob only passes variables on; write NAME=VALUE to set one");
    return *setting->value != '=' ||
           error_set(error, "the variable has no name; write NAME or NAME=VALUE");
}

/* Taken as a relative path, a denial such as $HOME/x would deny nothing. */
static gboolean parse_expanded(Setting *setting, GError **error)
{
    return path_below(setting->value, "~") || !strchr("~$", *setting->value) ||
           error_set(
               error,
               "'%s' is not expanded; start with ~/ for your home, or with ./ for that very name",
               setting->value);
}

/* A key without .trust always needs approval. Stored approvals depend on .trust and .is_path. */
static const KeyInfo KEYS[KEY_COUNT] = {
    [KEY_READ_ONLY] = {"read_only", "ro", VALUE_LIST, .placeholder = "PATH",
                       .help = "Let the command read a host path", .parse = parse_expanded,
                       .is_path = TRUE, .trust = TRUST_UNLESS_SOURCE, .topic = TOPIC_ACCESS,
                       .is_daily = TRUE},
    [KEY_READ_WRITE] = {"read_write", "rw", VALUE_LIST, .placeholder = "PATH",
                        .help = "Let the command read and write a host path",
                        .parse = parse_expanded, .is_path = TRUE, .topic = TOPIC_ACCESS,
                        .is_daily = TRUE},
    [KEY_DENY] = {"deny", "deny", VALUE_LIST, .placeholder = "GLOB",
                  .help = "Refuse all access to a path", .parse = parse_expanded, .is_path = TRUE,
                  .trust = TRUST_DENIAL, .topic = TOPIC_ACCESS},
    [KEY_ENV] = {"env", "env", VALUE_LIST, .placeholder = "NAME[=VALUE]",
                 .help = "Pass variables on, by name or glob, or set one", .parse = parse_variable,
                 .trust = TRUST_IF_PASSED_ON, .in_checks = CHECKS_IF_PUBLIC, .topic = TOPIC_ACCESS,
                 .is_daily = TRUE},
    [KEY_NET] = {"net", "net", VALUE_BOOLEAN, .help = "Allow the host's network",
                 .trust = TRUST_IF_ON, .topic = TOPIC_ACCESS, .is_daily = TRUE},
    [KEY_ALLOW_HOSTS] = {"allow_hosts", "allow-host", VALUE_LIST, .placeholder = "NAME[:PORT]",
                         .help = "Allow one host, on ports 80 and 443 by default",
                         .parse = parse_host, .topic = TOPIC_ACCESS, .is_daily = TRUE},
    [KEY_PUBLISH] = {"publish", "publish", VALUE_LIST, .placeholder = "[HOST_PORT:]PORT",
                     .help = "Forward a port from the host's loopback", .parse = parse_published,
                     .topic = TOPIC_ACCESS, .is_daily = TRUE},
    [KEY_VOLUMES] = {"volumes", "volume", VALUE_LIST, .placeholder = "GROUP:PATH",
                     .help = "Mount a directory that this checkout keeps", .parse = parse_volume,
                     .trust = TRUST_NEEDLESS, .topic = TOPIC_WORKSPACE},
    [KEY_SHARED_VOLUMES] = {"shared_volumes", "shared-volume", VALUE_LIST,
                            .placeholder = "GROUP:PATH",
                            .help = "Mount a directory that the project's checkouts share",
                            .parse = parse_volume, .in_checks = CHECKS_ALWAYS,
                            .topic = TOPIC_WORKSPACE},
    [KEY_COMPILER_CACHE] = {"compiler_cache", "compiler-cache", VALUE_CHOICE,
                            .placeholder = "auto|project|shared|none",
                            .help = "Whose volume ccache and sccache use", .fallback = "auto",
                            .trust = TRUST_IF_SHARED, .in_checks = CHECKS_NEVER,
                            .topic = TOPIC_SHARING},
    [KEY_GIT_WRITE] = {"git_write", "git-write", VALUE_BOOLEAN,
                       .help = "Let git commit, branch and stash", .trust = TRUST_IF_ON,
                       .in_checks = CHECKS_NEVER, .topic = TOPIC_WORKSPACE, .is_daily = TRUE},
    [KEY_MAX_SIZE] = {"max_size", "max-size", VALUE_TEXT, .placeholder = "SIZE",
                      .help = "Evict snapshots once the store is larger", .parse = parse_size,
                      .fallback = "10G", .in_checks = CHECKS_ALWAYS, .topic = TOPIC_LIMITS},
    [KEY_INPUT] = {"input", "input", VALUE_LIST, .placeholder = "PATH",
                   .help = "Lend the command an ignored path, such as .env", .is_path = TRUE,
                   .topic = TOPIC_ACCESS, .is_daily = TRUE},
    [KEY_OUTPUTS] = {"outputs", "outputs", VALUE_LIST, .placeholder = "GLOB",
                     .help = "Keep matching new files in the workspace", .trust = TRUST_NEEDLESS,
                     .topic = TOPIC_WORKSPACE},
    [KEY_FOLLOWS] = {"follows", "follows", VALUE_LIST, .placeholder = "GLOB",
                     .help = "Declare that the build notices changes to these",
                     .trust = TRUST_NEEDLESS, .topic = TOPIC_SHARING},
    [KEY_EXPORT] = {"export", "export", VALUE_LIST, .placeholder = "PATH",
                    .help = "Copy matching intermediates to the checkout too", .is_path = TRUE,
                    .in_checks = CHECKS_NEVER, .topic = TOPIC_WORKSPACE, .is_daily = TRUE},
    [KEY_WRITE_BACK] = {"write_back", "no-write-back", VALUE_BOOLEAN,
                        .help = "Leave the checkout as it is", .fallback = "true",
                        .trust = TRUST_IF_BACK_ON, .topic = TOPIC_WORKSPACE},
    [KEY_SHARE] = {"share", "no-share", VALUE_BOOLEAN,
                   .help = "Keep this checkout's builds from others, until reset",
                   .fallback = "true", .trust = TRUST_IF_BACK_ON, .topic = TOPIC_SHARING},
    [KEY_COLD] = {"cold", "cold", VALUE_BOOLEAN, .help = "Ignore all earlier builds",
                  .trust = TRUST_NEEDLESS, .topic = TOPIC_SHARING, .is_daily = TRUE},
    [KEY_LIVE] = {"live", "live", VALUE_BOOLEAN,
                  .help = "Work in the checkout itself, without a stage", .trust = TRUST_IF_ON,
                  .in_checks = CHECKS_NEVER, .topic = TOPIC_WORKSPACE},
    [KEY_FOLLOW] = {"follow", "follow", VALUE_BOOLEAN,
                    .help = "Carry edits in and out while the command runs", .trust = TRUST_IF_ON,
                    .in_checks = CHECKS_NEVER, .topic = TOPIC_WORKSPACE, .is_daily = TRUE},
    [KEY_STAGE] = {"stage", "stage", VALUE_CHOICE, .placeholder = "auto|overlay|copy",
                   .help = "How the stage is made", .fallback = "auto", .trust = TRUST_NEEDLESS,
                   .topic = TOPIC_WORKSPACE},
    [KEY_BACKEND] = {"backend", "backend", VALUE_CHOICE, .placeholder = "namespaces|landlock|shim",
                     .help = "What confines the command; the last two need no user namespace",
                     .trust = TRUST_UNLESS_ISOLATING, .in_checks = CHECKS_FROM_USER,
                     .topic = TOPIC_ACCESS},
    [KEY_PATH] = {"path", "path", VALUE_TEXT, .placeholder = "PATH",
                  .help = "Where the tree is inside", .is_path = TRUE, .fallback = POLICY_WORKSPACE,
                  .trust = TRUST_NEEDLESS, .topic = TOPIC_WORKSPACE},
    [KEY_PROJECT] = {"project", "project", VALUE_TEXT, .placeholder = "NAME",
                     .help = "Share builds with checkouts that give this name",
                     .trust = TRUST_IDENTITY, .topic = TOPIC_SHARING},
    [KEY_REMAP] = {"remap", "remap", VALUE_CHOICE, .placeholder = "auto|always|never",
                   .help = "Where to map paths in output back to the checkout",
                   .trust = TRUST_NEEDLESS, .topic = TOPIC_OUTPUT},
    [KEY_REPORT] = {"report", "report", VALUE_TEXT, .placeholder = "FILE",
                    .help = "Write a JSON report of the run", .is_path = TRUE,
                    .in_checks = CHECKS_FROM_USER, .topic = TOPIC_OUTPUT},
    [KEY_QUIET] = {"quiet", "quiet", VALUE_BOOLEAN, .help = "Drop berth's status line",
                   .trust = TRUST_NEEDLESS, .topic = TOPIC_OUTPUT, .is_daily = TRUE},
    [KEY_REMOTE] = {"remote", "remote", VALUE_TEXT, .placeholder = "URL",
                    .help = "Ask this store of snapshots before starting cold",
                    .parse = parse_remote, .in_checks = CHECKS_NEVER, .topic = TOPIC_REMOTES},
    [KEY_PUSH] = {"push", "push", VALUE_BOOLEAN,
                  .help = "Push the build to the remote after success", .trust = TRUST_IF_ON,
                  .in_checks = CHECKS_NEVER, .topic = TOPIC_REMOTES},
    [KEY_DIRTY] = {"dirty", "dirty", VALUE_BOOLEAN,
                   .help = "Push a build of uncommitted sources too", .trust = TRUST_IF_ON,
                   .in_checks = CHECKS_NEVER, .topic = TOPIC_REMOTES},
    [KEY_TRUSTED_KEYS] = {"trusted_keys", "trusted-key", VALUE_LIST, .placeholder = "KEY",
                          .help = "Take only snapshots that this public key verifies",
                          .parse = parse_public_key, .trust = TRUST_SIGNERS,
                          .topic = TOPIC_REMOTES},
    [KEY_SYSTEM] = {"system", "system", VALUE_TEXT, .placeholder = "NAME",
                    .help = "A name for the installed development packages",
                    .trust = TRUST_NEEDLESS, .topic = TOPIC_SHARING},
    [KEY_REMOTE_TIMEOUT] = {"remote_timeout", "remote-timeout", VALUE_TEXT,
                            .placeholder = "DURATION", .help = "Wait this long for a silent remote",
                            .parse = parse_duration, .fallback = "5s", .trust = TRUST_NEEDLESS,
                            .topic = TOPIC_REMOTES},
    [KEY_CEILING] = {"ceiling", "ceiling", VALUE_CHOICE, .placeholder = LABEL_CHOICES,
                     .help = "The highest label that may be pushed", .fallback = "public",
                     .trust = TRUST_LABEL, .topic = TOPIC_REMOTES},
    [KEY_RECORD] = {"record", "record", VALUE_LIST, .placeholder = "DOMAIN",
                    .help = "Serve a domain of the record under /berth/record",
                    .parse = parse_domain, .topic = TOPIC_RECORD},
    [KEY_RECORD_WRITE] = {"record_write", "record-write", VALUE_LIST, .placeholder = "DOMAIN",
                          .help = "Let the command write entries there", .parse = parse_domain,
                          .topic = TOPIC_RECORD},
    [KEY_CLEARANCE] = {"clearance", "clearance", VALUE_CHOICE, .placeholder = LABEL_CHOICES,
                       .help = "The highest label that the command may read",
                       .fallback = "internal", .trust = TRUST_LABEL, .topic = TOPIC_RECORD},
    [KEY_NET_CEILING] = {"net_ceiling", "net-ceiling", VALUE_CHOICE, .placeholder = LABEL_CHOICES,
                         .help = "The highest clearance with any network", .fallback = "public",
                         .trust = TRUST_LABEL, .topic = TOPIC_RECORD},
    [KEY_RECORD_MODE] = {"record_mode", "record-mode", VALUE_CHOICE,
                         .placeholder = "auto|live|render",
                         .help = "Serve the record through FUSE, or as a copy", .fallback = "auto",
                         .trust = TRUST_UNLESS_LOGGED, .topic = TOPIC_RECORD},
    [KEY_REPLAY] = {"replay", "replay", VALUE_TEXT, .placeholder = "RUN",
                    .help = "Serve the versions of entries that this run saw",
                    .topic = TOPIC_RECORD},
    [KEY_TIMEOUT] = {"timeout", "timeout", VALUE_TEXT, .placeholder = "DURATION",
                     .help = "End the command after this long", .parse = parse_duration,
                     .trust = TRUST_LIMIT, .topic = TOPIC_LIMITS},
    [KEY_MEMORY] = {"memory", "memory", VALUE_TEXT, .placeholder = "SIZE",
                    .help = "Bound the memory of all its processes", .parse = parse_size,
                    .trust = TRUST_LIMIT, .topic = TOPIC_LIMITS},
    [KEY_PIDS] = {"pids", "pids", VALUE_TEXT, .placeholder = "N",
                  .help = "Bound the number of its processes and threads", .parse = parse_count,
                  .trust = TRUST_LIMIT, .topic = TOPIC_LIMITS},
};

const KeyInfo *key_info(Key key)
{
    return &KEYS[key];
}

gboolean key_is_limit(Key key)
{
    return KEYS[key].trust == TRUST_LIMIT;
}

static void setting_free(gpointer data)
{
    Setting *setting = data;
    g_free(setting->value);
    g_free(setting->origin);
    g_free(setting->base);
    g_free(setting);
}

Settings *settings_new(void)
{
    return g_ptr_array_new_with_free_func(setting_free);
}

/* Brings a word to the one spelling that the rest of berth knows. */
static gboolean read_word(Setting *setting, GError **error)
{
    g_autofree char *typed = setting->value;
    setting->value = g_ascii_strdown(typed, -1);
    const KeyInfo *info = &KEYS[setting->key];
    gboolean is_boolean = info->type == VALUE_BOOLEAN;
    g_auto(GStrv) choices =
        g_strsplit(is_boolean ? "false|true|no|yes|off|on" : info->placeholder, "|", -1);
    guint index = 0;
    while (choices[index] && !g_str_equal(choices[index], setting->value))
        index++;
    if (!choices[index])
        return error_set(error, "'%s' is not one of %s", typed,
                         is_boolean ? "true|false" : info->placeholder);
    g_free(setting->value);
    setting->value = g_strdup(choices[is_boolean ? index % 2 : index]);
    return TRUE;
}

static gboolean read_value(Setting *setting, GError **error)
{
    const KeyInfo *info = &KEYS[setting->key];
    if (!*setting->value)
        return error_set(error, "the value is empty");
    if (info->type == VALUE_CHOICE || info->type == VALUE_BOOLEAN)
        return read_word(setting, error);
    return !info->parse || info->parse(setting, error);
}

gboolean settings_add(Settings *settings, Key key, const char *value, const char *origin,
                      const char *base, GError **error)
{
    Setting *setting = g_new(Setting, 1);
    *setting = (Setting){
        .key = key, .value = g_strdup(value), .origin = g_strdup(origin), .base = g_strdup(base)};
    if (!read_value(setting, error)) {
        setting_free(setting);
        return FALSE;
    }
    g_ptr_array_add(settings, setting);
    return TRUE;
}

void settings_view_section(Settings *view, const Settings *settings, Section section)
{
    for (guint i = 0; i < settings->len; i++)
        if (((Setting *)settings->pdata[i])->section == section)
            g_ptr_array_add(view, settings->pdata[i]);
}

const Setting *settings_next(const Settings *settings, Key key, guint *index)
{
    while (*index < settings->len) {
        const Setting *setting = settings->pdata[(*index)++];
        if (setting->key == key)
            return setting;
    }
    return NULL;
}

const Setting *settings_last(const Settings *settings, Key key)
{
    const Setting *last = NULL, *next;
    for (guint i = 0; (next = settings_next(settings, key, &i));)
        last = next;
    return last;
}

const char *settings_text(const Settings *settings, Key key)
{
    const Setting *setting = settings_last(settings, key);
    return setting ? setting->value : KEYS[key].fallback;
}

gboolean settings_boolean(const Settings *settings, Key key)
{
    return g_strcmp0(settings_text(settings, key), "true") == 0;
}

gint64 settings_number(const Settings *settings, Key key)
{
    Setting setting = {.key = key, .value = (char *)settings_text(settings, key)};
    return setting.value && KEYS[key].parse(&setting, NULL) ? setting.number : 0;
}

const Backend *settings_backend(const Settings *settings)
{
    return backend_find(settings_text(settings, KEY_BACKEND));
}

Label settings_label(const Settings *settings, Key key)
{
    return label_from_name(settings_text(settings, key));
}

char *setting_path(const Setting *setting)
{
    const char *in_home = path_below(setting->value, "~");
    if (in_home)
        return path_join(g_get_home_dir(), in_home);
    return g_path_is_absolute(setting->value) ? g_strdup(setting->value)
                                              : path_join(setting->base, setting->value);
}
