#include "sandbox/caveats.h"

#include "base/path.h"
#include "base/text.h"
#include "sandbox/landlock.h"

/* Landlock cannot take away, in a subdirectory, a right that it grants above. */
static void list_nested_grants(const Policy *policy, GPtrArray *caveats)
{
    const Rule *writable = NULL;
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (writable && !path_below(rule->path, writable->path))
            writable = NULL;
        if (rule->kind == RULE_HOST && rule->access == ACCESS_READ_WRITE && !writable)
            writable = rule;
        else if (rule->kind == RULE_HOST && rule->access == ACCESS_READ_ONLY && writable)
            g_ptr_array_add(
                caveats,
                g_strdup_printf("a unix socket in the read-only '%s' can be reached, as that "
                                "lies in the read-write '%s'",
                                rule->path, writable->path));
    }
}

static void list_in_place(const Policy *policy, int version, GPtrArray *caveats)
{
    static const char *const always[] = {
        "Landlock does not stop chmod, utimensat or setting attributes on your files outside the "
        "grants, nor stat",
        "there is no private loopback: without --net there is no IP networking at all",
        "a launcher killed with SIGKILL can leave children, if that hits its subreaper",
        "the host's processes, user names and host name are visible, and their priority can be "
        "lowered",
        "the names in a directory that berth hides within a read-only grant can be listed",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(always); i++)
        strings_add_once(caveats, always[i]);
    strings_add_once(caveats, policy->backend->preloads
                                  ? "static and Go programs bypass the shim and cannot find /berth"
                                  : "paths are the real ones, so builds are not shared; /tmp and "
                                    "/dev/shm are refused, and TMPDIR is set");
    if (version < LANDLOCK_ABSTRACT_SOCKETS)
        strings_add_once(caveats,
                         "this kernel cannot keep a command from signalling your other processes");
    if (version < LANDLOCK_NAMED_SOCKETS)
        strings_add_once(
            caveats,
            "this kernel cannot guard the host's unix sockets, so a command gets none but pairs");
}

void caveats_list(const Policy *policy, GPtrArray *caveats)
{
    int version = landlock_version();
    if (!policy->backend->isolates) {
        list_in_place(policy, version, caveats);
        return;
    }
    if (version < LANDLOCK_FILES)
        g_ptr_array_add(
            caveats,
            g_strdup("this kernel has no usable Landlock, so the mounts are the only wall"));
    if (version < LANDLOCK_ABSTRACT_SOCKETS && policy->net)
        g_ptr_array_add(
            caveats,
            g_strdup(
                "this kernel cannot keep the host's abstract unix sockets from a run with --net"));
    if (version < LANDLOCK_NAMED_SOCKETS)
        g_ptr_array_add(caveats, g_strdup("this kernel cannot stop a connection to a unix socket "
                                          "in a read-only grant; deny the socket"));
    else
        list_nested_grants(policy, caveats);
}
