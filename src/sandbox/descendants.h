/* The processes below a subreaper that has no PID namespace to end them with. */
#pragma once

/* Signals each child of this process, and its process group. Their orphans become children in turn,
 * so to end them all, repeat until there is none. */
void descendants_signal(int number);
