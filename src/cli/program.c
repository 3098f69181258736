#include "cli/cli.h"

static const CliCommand *const COMMANDS[] = {
    &CLI_RUN,   &CLI_SHELL, &CLI_CHECK,  &CLI_VERIFY, &CLI_EXPORT, &CLI_EXPLAIN, &CLI_RESET,
    &CLI_PUSH,  &CLI_PULL,  &CLI_KEYGEN, &CLI_RECORD, &CLI_POLICY, &CLI_WHY,     &CLI_INIT,
    &CLI_TRUST, &CLI_STATE, &CLI_GC,     &CLI_VOLUME, &CLI_FSCK,   &CLI_DOCTOR,  NULL};

const CliProgram CLI_PROGRAM = {
    "berth",
    "Runs a build confined, with the source tree at one fixed path, so that each\n"
    "worktree and clone starts from the build of another.",
    "  berth run -- cargo build\n"
    "  berth run --net -- npm ci\n"
    "  berth check pr-123 -- make test\n"
    "  berth export target/debug/app ~/bin\n",
    COMMANDS};
