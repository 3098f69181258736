/* libc's headers as the shim needs them. Include this, or shim.h, first. */
#pragma once

/* With these, libc's headers would rename the functions that are defined here, or define them. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>

/* A system call that no wrapper sees. */
long shim_syscall(long number, long a, long b, long c, long d);
