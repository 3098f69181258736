#include "remote/helper/aws_keys.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/file.h"

void aws_keys_clear(AwsKeys *keys)
{
    g_free(keys->id);
    g_free(keys->secret);
    g_free(keys->token);
}

static char *copy_member(const json_t *object, const char *name)
{
    const char *value = json_get_string(object, name);
    return *value ? g_strdup(value) : NULL;
}

static gboolean read_variables(AwsKeys *keys, GError **error)
{
    keys->id = endpoint_read_variable("AWS_ACCESS_KEY_ID", NULL);
    keys->secret = endpoint_read_variable("AWS_SECRET_ACCESS_KEY", NULL);
    if (keys->id)
        keys->token = endpoint_read_variable("AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN");
    return !keys->id == !keys->secret ||
           error_set(error, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY go together");
}

static gboolean has_keys(const json_t *section)
{
    return json_object_get(section, "aws_access_key_id") ||
           json_object_get(section, "aws_secret_access_key");
}

static gboolean read_section(const json_t *section, AwsKeys *keys, GError **error)
{
    *keys = (AwsKeys){.id = copy_member(section, "aws_access_key_id"),
                      .secret = copy_member(section, "aws_secret_access_key"),
                      .token = copy_member(section, "aws_session_token")};
    if (!keys->token)
        keys->token = copy_member(section, "aws_security_token");
    if (!keys->id || !keys->secret)
        return error_set(error, "aws_access_key_id and aws_secret_access_key go together, in one "
                                "file and equally indented");
    if (!g_str_is_ascii(keys->id))
        return error_set(error, "aws_access_key_id has a character that is not ASCII");
    return !(strpbrk(keys->id, " \t\n\"'") || strpbrk(keys->secret, "\n")) ||
           error_set(error, "a key has quotes, a comment or an indented line after it");
}

static void prepare_child(G_GNUC_UNUSED gpointer data)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The program runs unconfined, so not in the checkout, where it could load what a command wrote. */
static gboolean run_process(const char *command, AwsKeys *keys, GError **error)
{
    g_auto(GStrv) argv = NULL;
    g_autofree char *output = NULL;
    int status;
    if (!g_shell_parse_argv(command, NULL, &argv, NULL))
        return error_set(error, "credential_process is empty or has an unclosed quote");
    if (!g_spawn_sync("/", argv, NULL, G_SPAWN_SEARCH_PATH, prepare_child, NULL, &output, NULL,
                      &status, error) ||
        !g_spawn_check_wait_status(status, error))
        return error_prefix(error, "credential_process failed");
    g_autoptr(json_t) answer = json_loads(output, 0, NULL);
    *keys = (AwsKeys){.id = copy_member(answer, "AccessKeyId"),
                      .secret = copy_member(answer, "SecretAccessKey"),
                      .token = copy_member(answer, "SessionToken")};
    return (json_get_integer(answer, "Version") == 1 && keys->id && keys->secret) ||
           error_set(error, "credential_process did not print JSON with Version 1, AccessKeyId "
                            "and SecretAccessKey");
}

static void take_text(GMarkupParseContext *context, const char *text, gsize size, gpointer texts,
                      G_GNUC_UNUSED GError **error)
{
    g_autofree char *copy = g_strndup(text, size);
    json_object_set_new(texts, g_markup_parse_context_get_element(context),
                        json_string(g_strstrip(copy)));
}

static gboolean read_session(GBytes *xml, AwsKeys *keys, GError **error)
{
    static const GMarkupParser parser = {.text = take_text};
    g_autoptr(json_t) texts = json_object();
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, texts, NULL);
    if (g_markup_parse_context_parse(context, g_bytes_get_data(xml, NULL),
                                     (gssize)g_bytes_get_size(xml), NULL))
        *keys = (AwsKeys){.id = copy_member(texts, "AccessKeyId"),
                          .secret = copy_member(texts, "SecretAccessKey"),
                          .token = copy_member(texts, "SessionToken")};
    return (keys->id && keys->secret && keys->token) ||
           error_set(error, "the answer of STS holds no keys");
}

static void add_field(GString *form, const char *name, const char *value)
{
    g_string_append_printf(form, "&%s=", name);
    g_string_append_uri_escaped(form, value, NULL, FALSE);
}

static gboolean assume_role(const AwsProfile *profile, const char *token_file, gint64 patience_ms,
                            AwsKeys *keys, GError **error)
{
    g_autofree char *role = aws_profile_get(profile, "AWS_ROLE_ARN", "role_arn");
    g_autofree char *name = aws_profile_get(profile, "AWS_ROLE_SESSION_NAME", "role_session_name");
    g_autofree char *token = NULL;
    g_auto(Endpoint) sts = {.patience_ms = patience_ms};
    if (!role)
        return error_set(error, "a web identity needs AWS_ROLE_ARN or role_arn");
    if (!g_file_get_contents(token_file, &token, NULL, error))
        return error_prefix(error, "cannot read the web identity");
    if (!aws_profile_find_endpoint(profile, "sts", &sts, error))
        return FALSE;
    if (!sts.base)
        sts.base =
            g_strdup_printf("https://sts.%s.%s", profile->region, aws_profile_domain(profile));
    g_autoptr(GString) form = g_string_new("Action=AssumeRoleWithWebIdentity&Version=2011-06-15");
    add_field(form, "RoleArn", role);
    add_field(form, "RoleSessionName", name ? name : "berth");
    add_field(form, "WebIdentityToken", g_strstrip(token));
    g_autoptr(GBytes) answer = http_post_form(&sts, form->str, error);
    return answer ? read_session(answer, keys, error)
                  : error_prefix(error, "STS gave no keys for the web identity");
}

static gboolean has(const AwsProfile *profile, const char *name)
{
    g_autofree char *value = aws_profile_get(profile, NULL, name);
    return value != NULL;
}

static gboolean refuse(const char *source, GError **error)
{
    return error_set(error,
                     "berth cannot use %s; set the variables that 'aws configure "
                     "export-credentials --format env' prints",
                     source);
}

static gboolean ask_profile(const AwsProfile *profile, gint64 patience_ms, AwsKeys *keys,
                            GError **error)
{
    g_autofree char *token_file =
        aws_profile_get(profile, "AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
    g_autofree char *command = aws_profile_get(profile, NULL, "credential_process");
    if (has(profile, "role_arn") && !has(profile, "web_identity_token_file"))
        return refuse("role_arn without web_identity_token_file", error);
    if (token_file)
        return assume_role(profile, token_file, patience_ms, keys, error);
    if (has(profile, "sso_account_id") || has(profile, "sso_role_name"))
        return refuse("SSO", error);
    if (has_keys(profile->credentials))
        return read_section(profile->credentials, keys, error);
    if (has(profile, "login_session"))
        return refuse("login_session", error);
    if (command)
        return run_process(command, keys, error);
    if (has_keys(profile->config))
        return read_section(profile->config, keys, error);
    if (has(profile, "sso_session") || has(profile, "sso_start_url"))
        return refuse("SSO", error);
    return !profile->is_named || error_set(error, "no credentials were found");
}

gboolean aws_keys_find(const AwsProfile *profile, gint64 patience_ms, AwsKeys *keys, GError **error)
{
    return read_variables(keys, error) &&
           (keys->id || ask_profile(profile, patience_ms, keys, error) ||
            error_prefix(error, "AWS profile '%s'", profile->name));
}
