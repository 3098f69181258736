/* The system calls that the listener is told of. */
#pragma once

typedef enum {
    TRAPPED_NONE,
    TRAPPED_START,  /* any of the calls by which a new program sets itself up */
    TRAPPED_RENAME, /* this and the rest only on an overlay */
    TRAPPED_RENAMEAT,
    TRAPPED_RENAMEAT2,
} Trapped;

/* The number that one of them has for the programs of one architecture. */
typedef struct {
    unsigned architecture;
    int number;
    Trapped call;
} TrappedNumber;
