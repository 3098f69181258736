/* The part of relocate.c that rewrites a compilation database. */
#pragma once

#include "tree/relocation.h"

#define COMPILE_COMMANDS "compile_commands.json"

/* The JSON `text` with its paths moved. */
GString *compile_commands_map(const char *text, const Relocation *list);
