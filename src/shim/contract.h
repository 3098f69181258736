/* What the launcher and the preload library agree on.
 *
 * The variable SHIM_TABLE holds lines: the library's path, the path of the notes, and then for each
 * mapping the path inside and the real one. The library takes it out of the environment, and puts
 * it into that of each program that it starts. Where it also sets a variable X, SHIM_WAS X holds
 * the program's own value, or SHIM_NOT X says that there was none.
 *
 * The notes are lines that start with one of the letters below. */
#pragma once

#define SHIM_TABLE "BERTH_SHIM"
#define SHIM_WAS "BERTH_WAS_"
#define SHIM_NOT "BERTH_NOT_"

enum {
    SHIM_MAX_TABLE = 64 * 1024,
    SHIM_MAX_MAPPINGS = 256,
    SHIM_NOTE_BYPASS = 'b',      /* the path of a program that the library cannot serve */
    SHIM_NOTE_EXEC_FAILED = 'e', /* the errno with which the command did not start */
};
