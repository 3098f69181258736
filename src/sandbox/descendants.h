/* The processes below a subreaper that has no PID namespace to end them with. */
#pragma once

/* Signals each that exists now. To end them all, repeat until this process has no child. */
void descendants_signal(int number);
