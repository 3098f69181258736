#include "share/machine.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "share/fingerprint.h"

#define NAMED "system" /* no package has this name and a version */

static json_t *read_packages(const char *lines)
{
    json_t *packages = json_object();
    g_auto(GStrv) rows = g_strsplit(lines, "\n", -1);
    for (char **row = rows; *row; row++) {
        g_autofree char *text = text_escape(*row);
        g_auto(GStrv) words = g_strsplit(text, " ", 3);
        /* dpkg also lists what it merely knows of. */
        if (words[0] && words[1] && (!words[2] || g_str_equal(words[2], "installed")))
            json_object_set_new(packages, words[0], json_string(words[1]));
    }
    return packages;
}

static json_t *list_packages(GError **error)
{
    g_auto(GStrv) managers = presets_list("remote", "package_lists");
    for (char **manager = managers; *manager; manager++) {
        g_auto(GStrv) argv = NULL;
        g_autofree char *output = NULL;
        int status;
        if (!g_shell_parse_argv(*manager, NULL, &argv, error))
            return NULL;
        if (access(argv[0], X_OK) < 0)
            continue;
        if (!g_spawn_sync(NULL, argv, (char *[]){NULL},
                          G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL,
                          &output, NULL, &status, error))
            return NULL;
        if (status == 0 && *output)
            return read_packages(output);
    }
    error_set(error, "cannot list this machine's development packages; name its image with "
                     "'system:' in the config");
    return NULL;
}

static json_t *list_features(void)
{
    json_t *features = json_array();
    g_autofree char *text = file_read_text("/proc/cpuinfo");
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(?:flags|Features|isa)\\s*:(.*)$", text ? text : "", G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    g_auto(GStrv) words = g_strsplit(parts[0] && parts[1] ? parts[1] : "", " ", -1);
    g_auto(GStrv) idle = presets_list("remote", "not_instructions");
    for (char **word = words; *word; word++)
        if (**word && !text_matches_any(*word, idle))
            json_array_append_new(features, json_bytes(*word));
    return features;
}

json_t *machine_describe(const Settings *settings, GError **error)
{
    const char *name = settings_text(settings, KEY_SYSTEM);
    json_t *system = name ? json_pack("{so}", NAMED, json_bytes(name)) : list_packages(error);
    return system ? json_pack("{so so}", "system", system, "cpu", list_features()) : NULL;
}

static char *find_system_mismatch(json_t *here, json_t *there)
{
    gboolean named = json_object_get(here, NAMED) || json_object_get(there, NAMED);
    const char *name = fingerprint_first_difference(here, there);
    if (!name)
        return NULL;
    name = named ? NAMED : name;
    const char *absent = named ? "not set" : "not installed";
    const char *is = json_get_string(here, name), *was = json_get_string(there, name);
    return g_strdup_printf("%s is %s here, but was %s", name, *is ? is : absent,
                           *was ? was : absent);
}

char *machine_find_mismatch(const json_t *here, const json_t *there, const char **part)
{
    *part = "system";
    char *reason =
        find_system_mismatch(json_object_get(here, *part), json_object_get(there, *part));
    if (reason || !json_get_boolean(there, "native"))
        return reason;
    *part = "cpu";
    const json_t *used = json_object_get(there, *part);
    for (size_t i = 0; i < json_array_size(used); i++) {
        const char *feature = json_string_value(json_array_get(used, i));
        if (!json_array_has(json_object_get(here, *part), feature))
            return g_strdup_printf("it is a native build for a CPU with %s, which this one lacks",
                                   feature);
    }
    return NULL;
}

/* Listing packages takes several times as long as a run, so the answer is cached for as long as
 * their database and the boot are the same. */
static json_t *recall_machine(const Store *store)
{
    g_autoptr(GString) stamp = g_string_new(moment_now().boot);
    g_auto(GStrv) databases = presets_list("remote", "package_databases");
    struct stat st;
    for (char **path = databases; *path; path++)
        if (stat(*path, &st) == 0)
            g_string_append_printf(stamp, " %ju %jd", (uintmax_t)st.st_ino,
                                   (intmax_t)time_from_timespec(st.st_ctim));
    g_autofree char *file = path_join(store->path, "machine.json");
    g_autoptr(json_t) known = json_read(file);
    if (g_str_equal(json_get_string(known, "stamp"), stamp->str) &&
        json_object_get(known, "features"))
        return g_steal_pointer(&known);

    g_autoptr(json_t) packages = list_packages(NULL);
    g_autofree char *id = packages ? fingerprint_id(packages) : g_strdup("");
    g_autoptr(json_t) features = list_features();
    g_autoptr(GPtrArray) words = strings_new();
    json_to_bytes_array(features, words);
    g_autofree char *cpu = strings_join(words, " ");
    json_t *now =
        json_pack("{ss ss so}", "stamp", stamp->str, "packages", id, "features", json_bytes(cpu));
    json_write(file, now, NULL);
    return now;
}

char *machine_name_system(const Store *store, const Settings *settings)
{
    const char *name = settings_text(settings, KEY_SYSTEM);
    g_autoptr(json_t) now = name ? NULL : recall_machine(store);
    return name ? hash_text_to_id(name) : g_strdup(json_get_string(now, "packages"));
}

void machine_note_cpu(const Store *store, Manifest *manifest)
{
    g_autoptr(json_t) now = recall_machine(store);
    manifest_add_cpu(manifest, json_get_string(now, "features"));
}
