/* Messages between the launcher and the sandbox's init, over a SOCK_SEQPACKET pair. */
#pragma once

#include <glib.h>

typedef enum {
    /* To the launcher. */
    MESSAGE_FAILED,      /* the command was not started; see the text */
    MESSAGE_TERMINAL,    /* carries the master of the command's terminal */
    MESSAGE_EXEC_FAILED, /* the value is an errno */
    MESSAGE_KEYSTROKE,   /* a keystroke sent this signal to the job */
    MESSAGE_STOPPED,     /* the value is the signal */
    MESSAGE_UNBOUNDED,   /* the default limit on processes is not in force */
    MESSAGE_LIMIT,       /* the value is the Hit */
    MESSAGE_PROGRAMS,    /* carries a file of program paths; the value is its size */
    MESSAGE_OUTLIVED,    /* the text names a process that outlived the command */
    MESSAGE_WRITTEN,     /* the text is a probed path; the value says if it is a directory */
    MESSAGE_ENDED,       /* the value is the wait status; no process is left */
    /* To init. */
    MESSAGE_SIGNAL,     /* a signal for the job */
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
