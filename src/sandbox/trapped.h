/* The system calls that the listener is told of. */
#pragma once

typedef enum {
    TRAPPED_NONE,
    TRAPPED_START,  /* any of the calls by which a new program sets itself up */
    TRAPPED_RENAME, /* this call and those below are trapped only on an overlay */
    TRAPPED_RENAMEAT,
    TRAPPED_RENAMEAT2,
} Trapped;

/* No kernel has this option of prctl(). The filter answers it with EALREADY, by which a process can
 * tell that it is within a run. */
enum {
    PRCTL_WITHIN_RUN = 0x62657274
};

/* The number that one of these calls has for the programs of one architecture. */
typedef struct {
    unsigned architecture;
    int number;
    Trapped call;
} TrappedNumber;
