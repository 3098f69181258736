#include "policy/places.h"

#include "base/path.h"
#include "policy/resolve.h"
#include "tree/checkout.h"

/* By the XDG rules, a directory that is not absolute counts as not set. */
static char *in_xdg_dir(const char *variable, const char *in_home, const char *name)
{
    const char *dir = g_getenv(variable);
    g_autofree char *path = dir && g_path_is_absolute(dir)
                                ? g_build_filename(dir, name, NULL)
                                : g_build_filename(g_get_home_dir(), in_home, name, NULL);
    return g_canonicalize_filename(path, NULL);
}

char *places_store(void)
{
    const char *home = g_getenv("BERTH_HOME");
    return home && *home ? g_canonicalize_filename(home, NULL)
                         : in_xdg_dir("XDG_DATA_HOME", ".local/share", "berth");
}

char *places_config(void)
{
    return in_xdg_dir("XDG_CONFIG_HOME", ".config", "berth/config.yaml");
}

char *places_signing_key(void)
{
    return in_xdg_dir("XDG_CONFIG_HOME", ".config", "berth/signing.key");
}

char *places_beside_program(const char *path)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *dir = g_path_get_dirname(program ? program : "");
    return g_canonicalize_filename(path, dir);
}

char *places_find_checkout(const char *dir)
{
    g_autoptr(Checkout) checkout = checkout_find(dir, NULL);
    g_autofree char *home = resolve_to_path(g_get_home_dir());
    g_autofree char *config = checkout ? path_join(checkout->root, CONFIG_NAME) : NULL;
    gboolean is_one = checkout && (checkout->git_dir || g_file_test(config, G_FILE_TEST_EXISTS));
    return is_one && !path_below(home, checkout->root) ? g_strdup(checkout->root) : NULL;
}
