#include "sandbox/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Control;

void channel_send(int channel, MessageKind kind, int value, const char *text, int fd)
{
    Message message = {kind, value, ""};
    g_strlcpy(message.text, text ? text : "", sizeof message.text);
    Control control = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    *(int *)(void *)CMSG_DATA(&control.header) = fd;
    struct msghdr header = {.msg_iov = &(struct iovec){&message, sizeof message},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fd < 0 ? 0 : sizeof control};
    TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL));
}

gboolean channel_receive(int channel, Message *message, int *fd)
{
    Control control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){message, sizeof *message},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fd ? sizeof control : 0};
    gssize size;
    /* A peer that left messages unread shows as one reset, ahead of what it sent last. */
    while ((size = recvmsg(channel, &header, MSG_CMSG_CLOEXEC)) < 0 &&
           (errno == EINTR || errno == ECONNRESET))
        continue;
    if (size != sizeof *message)
        return FALSE;
    if (fd && control.header.cmsg_type == SCM_RIGHTS)
        *fd = *(int *)(void *)CMSG_DATA(&control.header);
    return TRUE;
}
