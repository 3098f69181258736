/* What the user asked for, in config files and flags, before any of it is resolved.
 *
 * Settings are added from the weakest source to the strongest. Of a list, all count; of any other
 * key, the last. */
#pragma once

#include "policy/backend.h"
#include "policy/clearance.h"

#define PUBLIC_KEY_PREFIX "ed25519:"

typedef enum {
    KEY_READ_ONLY,
    KEY_READ_WRITE,
    KEY_DENY,
    KEY_ENV,
    KEY_NET,
    KEY_ALLOW_HOSTS,
    KEY_PUBLISH,
    KEY_VOLUMES,
    KEY_SHARED_VOLUMES,
    KEY_COMPILER_CACHE,
    KEY_GIT_WRITE,
    KEY_INPUT,
    KEY_OUTPUTS,
    KEY_FOLLOWS,
    KEY_EXPORT,
    KEY_WRITE_BACK,
    KEY_SHARE,
    KEY_COLD,
    KEY_LIVE,
    KEY_FOLLOW,
    KEY_STAGE,
    KEY_BACKEND,
    KEY_PATH,
    KEY_PROJECT,
    KEY_REMAP,
    KEY_REPORT,
    KEY_QUIET,
    KEY_MAX_SIZE,
    KEY_REMOTE,
    KEY_PUSH,
    KEY_DIRTY,
    KEY_TRUSTED_KEYS,
    KEY_SYSTEM,
    KEY_REMOTE_TIMEOUT,
    KEY_CEILING,
    KEY_RECORD,
    KEY_RECORD_WRITE,
    KEY_CLEARANCE,
    KEY_NET_CEILING,
    KEY_RECORD_MODE,
    KEY_REPLAY,
    KEY_TIMEOUT,
    KEY_MEMORY,
    KEY_PIDS,
    KEY_COUNT,
} Key;

typedef enum {
    VALUE_TEXT,
    VALUE_LIST,
    VALUE_BOOLEAN, /* "true" or "false" */
    VALUE_CHOICE,  /* one of the words in `placeholder` */
} ValueType;

/* When a repository's value widens a run, and so needs approval. After the semicolon: which edit of
 * the config by a command loosens the next run. An edit that adds a widening value need not count,
 * since no run starts until it is approved. */
typedef enum {
    TRUST_ALWAYS,           /* any value; none */
    TRUST_NEEDLESS,         /* never; none */
    TRUST_IDENTITY,         /* never; any change */
    TRUST_DENIAL,           /* never; dropping an item */
    TRUST_UNLESS_SOURCE,    /* a path that is no source; dropping an item */
    TRUST_IF_PASSED_ON,     /* a variable without a value; none */
    TRUST_IF_ON,            /* true; dropping a false */
    TRUST_IF_SHARED,        /* "shared"; none */
    TRUST_IF_BACK_ON,       /* true, where the user says false; dropping a false */
    TRUST_LABEL,            /* above the user's; raising or dropping it */
    TRUST_LIMIT,            /* as TRUST_LABEL. Such a key is under "limits" in a config file */
    TRUST_UNLESS_ISOLATING, /* a back end without namespaces; changing or dropping it */
    TRUST_UNLESS_LOGGED,    /* a record mode that may not log opens; none */
    TRUST_SIGNERS,          /* public keys beside the user's, or a remote; adding or dropping one */
} TrustClass;

/* When a check takes a value that a config gives outside its "check" section. */
typedef enum {
    CHECKS_IF_NARROWING, /* if its trust class says that it does not widen */
    CHECKS_IF_PUBLIC,    /* if narrowing, and the config is a source; else it may be a secret */
    CHECKS_FROM_USER,    /* if narrowing, or in the user's config: it describes the machine */
    CHECKS_ALWAYS,       /* it gives a check's command nothing */
    CHECKS_NEVER,        /* it is about the checkout or a remote, which a check leaves alone */
} InChecks;

/* The heading under which --help-all lists a flag. */
typedef enum {
    TOPIC_WORKSPACE,
    TOPIC_ACCESS,
    TOPIC_LIMITS,
    TOPIC_SHARING,
    TOPIC_REMOTES,
    TOPIC_RECORD,
    TOPIC_OUTPUT,
    TOPIC_COUNT,
} Topic;

typedef enum {
    SECTION_TOP, /* the top level of a config file, and flags */
    SECTION_CHECK,
} Section;

typedef struct {
    Key key;
    char *value;
    char *origin;  /* "flag --ro", or "FILE:LINE" */
    char *base;    /* the directory that a relative path starts from */
    gint64 number; /* of a limit or a size */
    Section section;
    /* For an --input that is a symlink, set by input_links_judge(): whether the user made it, or
     * why not. */
    gboolean is_users_link;
    const char *link_doubt;
} Setting;

typedef struct {
    const char *name; /* in a config file */
    const char *flag; /* a boolean's flag that starts with "no-" sets it to false */
    ValueType type;
    gboolean is_path; /* an approval covers the resolved path */
    const char *placeholder;
    const char *help;
    /* Checks a text or a list's item, and sets `number`. NULL takes any. */
    gboolean (*parse)(Setting *setting, GError **error);
    const char *fallback; /* the default; NULL for none, or false */
    TrustClass trust;
    InChecks in_checks;
    Topic topic;
    gboolean is_daily; /* `berth run --help` lists it */
} KeyInfo;

const KeyInfo *key_info(Key key);
gboolean key_is_limit(Key key);

typedef GPtrArray Settings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, g_ptr_array_unref)

Settings *settings_new(void);

/* Checks the value. The error does not repeat the origin. */
gboolean settings_add(Settings *settings, Key key, const char *value, const char *origin,
                      const char *base, GError **error);

/* Adds the settings of one section to an array that does not own them. */
void settings_view_section(Settings *view, const Settings *settings, Section section);

/* Steps through the settings of one key: start with *index at 0. */
const Setting *settings_next(const Settings *settings, Key key, guint *index);

const Setting *settings_last(const Settings *settings, Key key);

/* The value in force: the last, or else the key's default. */
const char *settings_text(const Settings *settings, Key key);
gboolean settings_boolean(const Settings *settings, Key key);
/* 0 if there is neither a value nor a default. */
gint64 settings_number(const Settings *settings, Key key);
Label settings_label(const Settings *settings, Key key);
const Backend *settings_backend(const Settings *settings);

/* The value as an absolute path, with "~" expanded and nothing else changed. */
char *setting_path(const Setting *setting);
