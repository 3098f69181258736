/* Messages between the launcher and the sandbox's init, over a SOCK_SEQPACKET pair. */
#pragma once

#include <glib.h>

typedef enum {
    /* To the launcher. */
    MESSAGE_FAILED,      /* the command was not started; see the text */
    MESSAGE_TERMINAL,    /* carries the master of the command's terminal */
    MESSAGE_EXEC_FAILED, /* with an errno */
    MESSAGE_KEYSTROKE,   /* a key sent this signal to the job */
    MESSAGE_STOPPED,     /* with the signal */
    MESSAGE_UNBOUNDED,   /* the default limit on processes is not in force */
    MESSAGE_LIMIT,       /* with the Hit */
    MESSAGE_PROGRAMS,    /* carries a file of their paths, with its size */
    MESSAGE_OUTLIVED,    /* the text names a process that outlived the command */
    MESSAGE_WRITTEN,     /* the text is one of the probed paths; with whether it is a directory */
    MESSAGE_ENDED,       /* with the wait status; no process is left */
    /* To init. */
    MESSAGE_SIGNAL,     /* for the job */
    MESSAGE_FOREGROUND, /* give the job the terminal, and continue it */
} MessageKind;

typedef struct {
    MessageKind kind;
    int value;
    char text[2048];
} Message;

/* `text` may be NULL, and `fd` -1. */
void channel_send(int channel, MessageKind kind, int value, const char *text, int fd);

/* FALSE once the other side is gone. A descriptor that came along is put in *fd. */
gboolean channel_receive(int channel, Message *message, int *fd);
