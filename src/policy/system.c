#include "policy/system.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "policy/environment.h"
#include "policy/presets.h"
#include "policy/rules.h"

static void add_default(Policy *policy, RuleKind kind, Access access, const char *path,
                        const char *source)
{
    rules_add(policy->rules, kind, access, path, source, ORIGIN_DEFAULT);
}

static void grant_list(Policy *policy, const char *key, Access access)
{
    g_auto(GStrv) paths = presets_list("system", key);
    for (char **path = paths; *path; path++) {
        g_autoptr(Resolved) resolved = resolve_path(*path);
        const Rule *above = rules_find(policy->rules, resolved->path);
        if (resolved->failure)
            continue;
        if (above && above->kind == RULE_HOST)
            rules_add_hops(policy->rules, resolved, ORIGIN_DEFAULT);
        else
            rules_grant(policy->rules, resolved, access, ORIGIN_DEFAULT);
    }
}

/* Takes over `text`. */
static void replace_file(Policy *policy, const char *path, char *text)
{
    struct stat st;
    if (lstat(path, &st) == 0)
        add_default(policy, RULE_FILE, ACCESS_READ_ONLY, path, text);
    g_free(text);
}

static void add_identity(Policy *policy)
{
    const char *user = environment_user();
    gboolean is_root = geteuid() == 0;
    replace_file(policy, "/etc/passwd",
                 g_strdup_printf("%s:x:%u:%u::" POLICY_HOME ":/bin/sh\n%s"
                                 "nobody:x:65534:65534::/nonexistent:/bin/false\n",
                                 user, geteuid(), getegid(),
                                 is_root ? "" : "root:x:0:0::/:/bin/sh\n"));
    replace_file(policy, "/etc/group",
                 g_strdup_printf("%s:x:%u:\n%snogroup:x:65534:\n", user, getegid(),
                                 is_root ? "" : "root:x:0:\n"));

    g_autofree char *hosts = policy->net ? file_read_text("/etc/hosts") : NULL;
    replace_file(policy, "/etc/hosts",
                 g_strconcat(hosts ? hosts : "127.0.0.1 localhost\n::1 localhost",
                             "\n127.0.1.1 " POLICY_HOSTNAME "\n", NULL));
    /* resolv.conf is often a link into /run, which stays absent. */
    g_autofree char *resolver = policy->net ? file_read_text("/etc/resolv.conf") : NULL;
    if (resolver && g_file_test("/etc/resolv.conf", G_FILE_TEST_IS_SYMLINK))
        replace_file(policy, "/etc/resolv.conf", g_strconcat(resolver, "\n", NULL));
}

/* berth answers for names at 127.0.0.1, where a resolver also asks if these files are missing. */
static void add_resolver(Policy *policy)
{
    replace_file(policy, "/etc/resolv.conf", g_strdup("nameserver 127.0.0.1\n"));
    replace_file(policy, "/etc/nsswitch.conf",
                 g_strdup("passwd: files\ngroup: files\nhosts: files dns\nnetworks: files\n"
                          "protocols: files\nservices: files\n"));
}

/* Keeps a directory absent although it lies in a system directory. */
static void hide(Policy *policy, const char *dir)
{
    const Rule *above = rules_find(policy->rules, dir);
    if (above && above->kind == RULE_HOST && g_str_equal(above->origin, ORIGIN_DEFAULT) &&
        !g_str_equal(above->path, dir) && g_file_test(dir, G_FILE_TEST_IS_DIR))
        add_default(policy, RULE_SCRATCH, ACCESS_READ_ONLY, dir, NULL);
}

void system_add_rules(Policy *policy, const Checkout *checkout)
{
    grant_list(policy, "read_only", ACCESS_READ_ONLY);
    grant_list(policy, "devices", ACCESS_READ_WRITE);
    g_auto(GStrv) links = presets_list("system", "links");
    for (char **link = links; *link; link++) {
        g_auto(GStrv) pair = g_strsplit(*link, "=", 2);
        add_default(policy, RULE_LINK, ACCESS_READ_ONLY, pair[0], pair[1]);
    }
    g_auto(GStrv) scratch = presets_list("system", "scratch");
    for (char **path = scratch; *path; path++)
        add_default(policy, RULE_SCRATCH, ACCESS_READ_WRITE, *path, NULL);
    /* Root may write the kernel's settings without any capability. */
    add_default(policy, RULE_PROC, geteuid() == 0 ? ACCESS_READ_ONLY : ACCESS_READ_WRITE, "/proc",
                NULL);
    add_default(policy, RULE_TERMINALS, ACCESS_READ_WRITE, "/dev/pts", NULL);
    add_identity(policy);
    if (policy->hosts->len > 0)
        add_resolver(policy);

    g_autofree char *home = resolve_to_path(g_get_home_dir());
    hide(policy, home);
    hide(policy, checkout->root);

    add_default(policy, policy->hermetic ? RULE_SCRATCH : RULE_VOLUME, ACCESS_READ_WRITE,
                POLICY_HOME, "home");
    if (policy->live)
        add_default(policy, RULE_VOLUME, ACCESS_READ_WRITE, POLICY_CACHE, "cache");
    else
        add_default(policy, RULE_CACHE, ACCESS_READ_WRITE, POLICY_CACHE, NULL);
}
