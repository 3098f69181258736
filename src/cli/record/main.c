#include "cli/record/record.h"
#include "record/server.h"
#include "record/wire.h"

static const CliCommand *const COMMANDS[] = {&RECORD_WRITE, &RECORD_IMPORT, &RECORD_GET,
                                             &RECORD_LIST,  &RECORD_REMOVE, &RECORD_RECALL,
                                             &RECORD_LOG,   &RECORD_MOUNT,  NULL};

int main(int argc, char **argv)
{
    static const CliProgram program = {
        "berth record",
        "Keeps labelled entries that runs read under /berth/record, each open filtered and logged.",
        "  berth record write notes/deploy.md --summary 'How we deploy' <deploy.md\n"
        "  berth run --record notes -- grep -r canary /berth/record\n"
        "  berth record log --run last\n",
        COMMANDS};
    if (argc != 3 || !g_str_equal(argv[1], WIRE_SERVE) || !g_str_equal(argv[2], BERTH_VERSION))
        return cli_main(&program, argc, argv);
    server_serve_run(0);
    return 0;
}
