#include "remote/helper/http.h"

#include <curl/curl.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"

enum {
    TRIES = 6,
    FIRST_PAUSE_MS = 100,
    MIN_BYTES_PER_SECOND = 4096, /* on one connection; a slower transfer counts as stalled */
    MAX_COMPLAINT = 64 * 1024,   /* the body of an error */
    MAX_WORD = 40,               /* the longest word that a message repeats from an answer */
    FIRST_WITH_S3 = 0x075700,    /* libcurl 7.87 takes the payload's hash from the header */
};

typedef struct {
    Storage storage;
    Endpoint endpoint;
    GAsyncQueue *idle; /* handles, each with its open connection */
} Http;

typedef struct {
    const char *method;
    const char *name;
    GBytes *content;
    gsize max_size;
    GString *body;
    Blob blob;
    long status;
    curl_off_t retry_after;
    char region[MAX_WORD + 1]; /* where S3 says that the bucket is */
    char problem[CURL_ERROR_SIZE];
} Request;

void endpoint_clear(Endpoint *endpoint)
{
    g_free(endpoint->base);
    g_free(endpoint->authorities);
    g_free(endpoint->header);
    g_free(endpoint->signing);
    g_free(endpoint->region);
    g_free(endpoint->user);
    g_free(endpoint->password);
}

char *endpoint_read_variable(const char *name, const char *other)
{
    g_autofree char *value = g_strdup(g_getenv(name));
    if (value && *g_strstrip(value))
        return g_steal_pointer(&value);
    return other ? endpoint_read_variable(other, NULL) : NULL;
}

gboolean http_describe(const char *url, Endpoint *endpoint, G_GNUC_UNUSED GError **error)
{
    g_autofree char *token = endpoint_read_variable("BERTH_REMOTE_TOKEN", NULL);
    endpoint->base = g_strdup(url);
    endpoint->header = token ? g_strconcat("Authorization: Bearer ", token, NULL) : NULL;
    endpoint->netrc = !token;
    return TRUE;
}

static size_t take_body(char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    Request *request = context;
    if (request->body->len + size > MAX(request->max_size, MAX_COMPLAINT))
        return 0;
    g_string_append_len(request->body, data, (gssize)size);
    return size;
}

static size_t take_header(char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    static const char name[] = "x-amz-bucket-region:";
    Request *request = context;
    g_autofree char *line = g_strndup(data, size);
    if (g_ascii_strncasecmp(line, name, strlen(name)) == 0)
        g_strlcpy(request->region, g_strstrip(line + strlen(name)), sizeof request->region);
    return size;
}

static void set_endpoint(CURL *curl, const Endpoint *endpoint)
{
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
    curl_easy_setopt(curl, CURLOPT_FILETIME, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)endpoint->patience_ms);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)MIN_BYTES_PER_SECOND);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)(endpoint->patience_ms + 999) / 1000);
    if (endpoint->authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint->authorities);
    if (endpoint->netrc) {
        curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
        curl_easy_setopt(curl, CURLOPT_NETRC_FILE, g_getenv("NETRC"));
    }
    if (endpoint->signing) {
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, endpoint->signing);
        curl_easy_setopt(curl, CURLOPT_USERNAME, endpoint->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, endpoint->password);
    }
}

static struct curl_slist *list_headers(const Endpoint *endpoint, const Request *request)
{
    struct curl_slist *headers =
        endpoint->header ? curl_slist_append(NULL, endpoint->header) : NULL;
    if (g_str_equal(request->method, "PUT"))
        headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
    if (!endpoint->signing)
        return headers;
    g_autofree char *hex =
        hash_to_hex(request->content ? hash_bytes(request->content) : hash_data("", 0));
    g_autofree char *line = g_strconcat("x-amz-content-sha256: ", hex, NULL);
    return curl_slist_append(headers, line);
}

static CURLcode send_once(Http *http, Request *request)
{
    CURL *curl = g_async_queue_try_pop(http->idle);
    if (!curl && !(curl = curl_easy_init()))
        return CURLE_OUT_OF_MEMORY;
    g_autofree char *url = path_join(http->endpoint.base, request->name);
    struct curl_slist *headers = list_headers(&http->endpoint, request);
    gsize size = request->content ? g_bytes_get_size(request->content) : 0;
    set_endpoint(curl, &http->endpoint);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, request);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, request->problem);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)g_str_equal(request->method, "HEAD"));
    if (request->content) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(request->content, NULL));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    }
    g_string_truncate(request->body, 0);
    CURLcode code = curl_easy_perform(curl);

    curl_off_t length = -1, time = -1;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &request->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &request->retry_after);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    curl_easy_getinfo(curl, CURLINFO_FILETIME_T, &time);
    request->blob = (Blob){length, time};
    storage_count(&http->storage, size, request->body->len);
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    g_async_queue_push_front(http->idle, curl);
    return code;
}

/* The word after a tag in an error from AWS, or "". The rest of it may quote credentials. */
static char *find_word(const Request *request, const char *tag, const char *characters)
{
    const char *found = strstr(request->body->str, tag);
    const char *word = found ? found + strlen(tag) : "";
    return g_strndup(word, MIN(strspn(word, characters), MAX_WORD));
}

static char *find_code(const Request *request)
{
    return find_word(request, "<Code>", G_CSET_a_2_z G_CSET_A_2_Z);
}

static gboolean may_pass(CURLcode code, const Request *request)
{
    static const char *const passing[] = {"RequestTimeout", "Throttling", "IDPCommunicationError",
                                          NULL};
    if (code != CURLE_OK)
        return code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING ||
               code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_HTTP2 ||
               code == CURLE_HTTP2_STREAM;
    if (request->status != 400)
        return request->status == 408 || request->status == 429 || request->status >= 500;
    g_autofree char *word = find_code(request);
    return g_strv_contains(passing, word);
}

static char *advise(const Endpoint *endpoint, const Request *request)
{
    long status = request->status;
    g_autofree char *in_body = find_word(request, "<Region>", ENDPOINT_NAME_CHARACTERS);
    const char *region = *request->region ? request->region : in_body;
    if (endpoint->region && (status / 100 == 3 || status == 400) && *region &&
        !region[strspn(region, ENDPOINT_NAME_CHARACTERS)] && !g_str_equal(region, endpoint->region))
        return g_strdup_printf("; the bucket is not in %s, so set AWS_REGION=%s", endpoint->region,
                               region);
    if (status == 401 || status == 403)
        return g_strdup(endpoint->region && !endpoint->signing
                            ? "; no AWS credentials were found, so set AWS_PROFILE, or "
                              "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                            : "; check the credentials and their rights");
    return g_strdup(status == 413       ? "; let the server take larger requests"
                    : status == 405     ? "; let the server take this method"
                    : status / 100 == 3 ? "; give the URL or region that it redirects to"
                                        : "");
}

static gboolean explain_status(const Endpoint *endpoint, const Request *request, GError **error)
{
    g_autofree char *word = find_code(request);
    g_autofree char *advice = advise(endpoint, request);
    gboolean absent =
        request->status == 404 && !request->content && !g_str_equal(word, "NoSuchBucket");
    g_set_error(error, BERTH_ERROR, absent ? ENOENT : 0, "%s '%s' gave HTTP %ld%s%s%s",
                request->method, *request->name ? request->name : "/", request->status,
                *word ? " " : "", word, advice);
    return FALSE;
}

static gboolean perform(Storage *storage, Request *request, GError **error)
{
    Http *http = (Http *)storage;
    CURLcode code;
    for (guint tries = 1;; tries++) {
        code = send_once(http, request);
        /* A server that has answered the search may be merely slow to store. */
        gboolean stalled =
            code == CURLE_OPERATION_TIMEDOUT && request->content && tries < TRIES / 2;
        if (tries == TRIES || !(stalled || may_pass(code, request)))
            break;
        gint64 pause = (gint64)g_random_int_range(FIRST_PAUSE_MS / 2, FIRST_PAUSE_MS)
                       << (tries - 1);
        gint64 asked = CLAMP(request->retry_after, 0, G_MAXINT32) * 1000;
        g_usleep((gulong)MIN(MAX(pause, asked), http->endpoint.patience_ms) * 1000);
    }
    if (code == CURLE_WRITE_ERROR) {
        g_set_error(error, BERTH_ERROR, EBADMSG, "'%s' is too large", request->name);
        return FALSE;
    }
    if (code != CURLE_OK)
        return error_set(error, "%s",
                         *request->problem ? request->problem : curl_easy_strerror(code));
    return request->status / 100 == 2 || explain_status(&http->endpoint, request, error);
}

static GBytes *get(Storage *storage, const char *name, gsize max_size, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    Request request = {"GET", name, NULL, max_size, .body = body};
    return perform(storage, &request, error) ? g_string_free_to_bytes(g_steal_pointer(&body))
                                             : NULL;
}

static gboolean head(Storage *storage, const char *name, Blob *blob, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    Request request = {"HEAD", name, .body = body};
    gboolean found = perform(storage, &request, error);
    *blob = request.blob;
    return found;
}

static gboolean put(Storage *storage, const char *name, GBytes *content, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    return perform(storage, &(Request){"PUT", name, content, .body = body}, error);
}

static void http_free(Storage *storage)
{
    Http *http = (Http *)storage;
    g_async_queue_unref(http->idle);
    endpoint_clear(&http->endpoint);
    g_free(http);
    curl_global_cleanup();
}

static gboolean check(const Endpoint *endpoint, GError **error)
{
    const char *parts[] = {endpoint->header, endpoint->signing, endpoint->user};
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] && strpbrk(parts[i], "\r\n"))
            return error_set(error, "a token, key or region has a line break in it");
    const curl_version_info_data *version = curl_version_info(CURLVERSION_NOW);
    if (endpoint->signing && version->version_num < FIRST_WITH_S3)
        return error_set(error, "S3 needs libcurl 7.87 or later, and this is %s", version->version);
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
           error_set(error, "cannot start libcurl");
}

Storage *http_open(Endpoint *endpoint, GError **error)
{
    if (!check(endpoint, error))
        return NULL;
    if (!endpoint->authorities)
        endpoint->authorities = endpoint_read_variable("CURL_CA_BUNDLE", "SSL_CERT_FILE");
    Http *http = g_new(Http, 1);
    *http = (Http){
        {get, head, put, .free = http_free}, *endpoint, g_async_queue_new_full(curl_easy_cleanup)};
    *endpoint = (Endpoint){0};
    return &http->storage;
}

GBytes *http_post_form(Endpoint *endpoint, const char *form, GError **error)
{
    g_autoptr(Storage) storage = http_open(endpoint, error);
    g_autoptr(GBytes) content = g_bytes_new_static(form, strlen(form));
    g_autoptr(GString) body = g_string_new(NULL);
    Request request = {.method = "POST", .name = "", .content = content, .body = body};
    return storage && perform(storage, &request, error)
               ? g_string_free_to_bytes(g_steal_pointer(&body))
               : NULL;
}
