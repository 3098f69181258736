#include "cli/record/record.h"

static const CliCommand *const COMMANDS[] = {&RECORD_WRITE, &RECORD_IMPORT, &RECORD_GET,
                                             &RECORD_LIST,  &RECORD_REMOVE, &RECORD_RECALL,
                                             &RECORD_LOG,   &RECORD_MOUNT,  NULL};

const CliProgram RECORD_PROGRAM = {
    "berth record",
    "Keeps labelled entries that runs read under /berth/record, each open filtered and logged.",
    "  berth record write notes/deploy.md --summary 'How we deploy' <deploy.md\n"
    "  berth run --record notes -- grep -r canary /berth/record\n"
    "  berth record log --run last\n",
    COMMANDS};
