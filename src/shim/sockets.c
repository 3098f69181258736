/* The addresses of unix sockets. */
#include "shim/shim.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "shim/text.h"

#define BY_DESCRIPTOR "/proc/self/fd/"
#define NAME_AT offsetof(struct sockaddr_un, sun_path)

typedef struct {
    const struct sockaddr *address;
    socklen_t size;
    int dir; /* the directory that the address leads through, or -1 */
    struct sockaddr_un real;
} Address;

static bool read_name(const struct sockaddr *address, socklen_t size, char *name)
{
    if (!address || size <= NAME_AT || size > sizeof(struct sockaddr_un) ||
        address->sa_family != AF_UNIX)
        return false;
    *(char *)mempcpy(name, (const char *)address + NAME_AT, size - NAME_AT) = 0;
    return *name == '/';
}

/* A real path seldom fits an address, but its directory's descriptor does. */
static void translate(Address *self, const struct sockaddr *address, socklen_t size)
{
    char name[sizeof self->real + 1];
    *self = (Address){address, size, -1, {.sun_family = AF_UNIX}};
    char *real = read_name(address, size, name) ? (char *)IN(name) : name;
    if (real == name)
        return;
    char *path = self->real.sun_path, *slash = strrchr(real, '/');
    if (strlen(real) < sizeof self->real.sun_path) {
        stpcpy(path, real);
    } else if (slash && strlen(slash) + sizeof BY_DESCRIPTOR + TEXT_MAX_DIGITS <=
                            sizeof self->real.sun_path) {
        *slash = 0;
        self->dir = (int)shim_syscall(SYS_openat, AT_FDCWD, (long)real, O_PATH | O_CLOEXEC, 0);
        stpcpy(stpcpy(text_put_number(stpcpy(path, BY_DESCRIPTOR), (unsigned)self->dir), "/"),
               slash + 1);
    } else {
        return;
    }
    self->address = (const struct sockaddr *)&self->real;
    self->size = (socklen_t)(NAME_AT + strlen(path) + 1);
}

static ssize_t finish(const Address *self, ssize_t result)
{
    int cause = errno;
    if (self->dir >= 0)
        close(self->dir);
    errno = cause;
    return result;
}

/* The descriptor stays open, so that getsockname() can tell where it led. */
DECLARE_NEXT(bind);
EXPORT int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    Address real;
    translate(&real, address.__sockaddr__, size);
    return NEXT(bind)(fd, real.address, real.size) == 0 ? 0 : (int)finish(&real, -1);
}

DECLARE_NEXT(connect);
EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    Address real;
    translate(&real, address.__sockaddr__, size);
    return (int)finish(&real, NEXT(connect)(fd, real.address, real.size));
}

DECLARE_NEXT(sendto);
EXPORT ssize_t sendto(int fd, const void *data, size_t count, int flags,
                      __CONST_SOCKADDR_ARG address, socklen_t size)
{
    Address real;
    translate(&real, address.__sockaddr__, size);
    return finish(&real, NEXT(sendto)(fd, data, count, flags, real.address, real.size));
}

DECLARE_NEXT(sendmsg);
EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    Address real;
    struct msghdr copy = *message;
    translate(&real, message->msg_name, message->msg_namelen);
    copy.msg_name = (void *)real.address;
    copy.msg_namelen = real.size;
    return finish(&real, NEXT(sendmsg)(fd, &copy, flags));
}

/* `room` is what the caller's `address` can hold. */
static void translate_back(struct sockaddr *address, socklen_t *size, socklen_t room, bool is_own)
{
    char name[sizeof(struct sockaddr_un) + 1];
    if (!size || *size > room || !read_name(address, *size, name))
        return;
    char *buffer = alloca(PATH_MAX), *slash = strrchr(name, '/');
    const char *inside = map_out(name, buffer);
    if (is_own && text_after(name, BY_DESCRIPTOR)) {
        *slash = 0;
        ssize_t length = readlink(name, buffer, PATH_MAX - sizeof name - 1);
        if (length <= 0)
            return;
        stpcpy(stpcpy(buffer + length, "/"), slash + 1);
        inside = buffer;
    }
    size_t needed = NAME_AT + strlen(inside) + 1;
    if (inside != name && needed <= room) {
        stpcpy((char *)address + NAME_AT, inside);
        *size = (socklen_t)needed;
    }
}

#define WRAP_ANSWER(type, name, is_own, parameters, arguments)                                     \
    DECLARE_NEXT(name);                                                                            \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        socklen_t room = address.__sockaddr__ && size ? *size : 0;                                 \
        type result = NEXT(name) arguments;                                                        \
        if (result >= 0 && room)                                                                   \
            translate_back(address.__sockaddr__, size, room, is_own);                              \
        return result;                                                                             \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_ANSWER(int, getsockname, true, (int fd, __SOCKADDR_ARG address, socklen_t *size),
            (fd, address, size));
WRAP_ANSWER(int, getpeername, false, (int fd, __SOCKADDR_ARG address, socklen_t *size),
            (fd, address, size));
WRAP_ANSWER(int, accept, false, (int fd, __SOCKADDR_ARG address, socklen_t *size),
            (fd, address, size));
WRAP_ANSWER(int, accept4, false, (int fd, __SOCKADDR_ARG address, socklen_t *size, int flags),
            (fd, address, size, flags));
WRAP_ANSWER(ssize_t, recvfrom, false,
            (int fd, void *data, size_t count, int flags, __SOCKADDR_ARG address, socklen_t *size),
            (fd, data, count, flags, address, size));

ssize_t __recvfrom_chk(int fd, void *data, size_t count, size_t space, int flags,
                       __SOCKADDR_ARG address, socklen_t *size);
WRAP_ANSWER(ssize_t, __recvfrom_chk, false,
            (int fd, void *data, size_t count, size_t space, int flags, __SOCKADDR_ARG address,
             socklen_t *size),
            (fd, data, count, space, flags, address, size));

DECLARE_NEXT(recvmsg);
EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    socklen_t room = message && message->msg_name ? message->msg_namelen : 0;
    ssize_t result = NEXT(recvmsg)(fd, message, flags);
    if (result >= 0 && room)
        translate_back(message->msg_name, &message->msg_namelen, room, false);
    return result;
}
