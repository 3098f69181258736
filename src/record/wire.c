#include "record/wire.h"

#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

enum {
    MAX_LINE = 1 << 20
};

void wire_send(int socket, const json_t *message)
{
    g_autofree char *json = json_format(message, JSON_COMPACT);
    g_autofree char *line = g_strconcat(json, "\n", NULL);
    fd_write_all(socket, line, strlen(line));
}

void wire_send_error(int socket, const GError *error)
{
    g_autoptr(json_t) message = json_pack("{so}", "error", json_text(error->message));
    wire_send(socket, message);
}

json_t *wire_receive(int socket)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (line->len < MAX_LINE) {
        char buffer[4096];
        gssize size = TEMP_FAILURE_RETRY(recv(socket, buffer, sizeof buffer, MSG_PEEK));
        const char *end = size > 0 ? memchr(buffer, '\n', (gsize)size) : NULL;
        if (size <= 0 || (size = read(socket, buffer, (gsize)(end ? end + 1 - buffer : size))) <= 0)
            return NULL;
        g_string_append_len(line, buffer, size);
        if (end)
            return json_loadb(line->str, line->len, 0, NULL);
    }
    return NULL;
}

json_t *wire_receive_answer(int socket, GError **error)
{
    g_autoptr(json_t) answer = wire_receive(socket);
    if (answer && !json_object_get(answer, "error"))
        return g_steal_pointer(&answer);
    error_set(error, "%s",
              answer ? json_get_string(answer, "error") : "the record's server has gone");
    return NULL;
}

int wire_address(const char *path, struct sockaddr_un *address)
{
    g_autofree char *parent = path_parent(path);
    int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    g_snprintf(address->sun_path, sizeof address->sun_path, "/proc/self/fd/%d/%s", dir,
               path_name(path));
    return dir;
}
