#include "cli/record/record.h"
#include "record/server.h"
#include "record/wire.h"

int main(int argc, char **argv)
{
    if (argc != 3 || !g_str_equal(argv[1], WIRE_SERVE) || !g_str_equal(argv[2], BERTH_VERSION))
        return cli_main(&RECORD_PROGRAM, argc, argv);
    server_serve_run(0);
    return 0;
}
