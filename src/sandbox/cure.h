/* Tells what forbids user namespaces on this machine, and how to allow them. */
#pragma once

char *cure_user_namespaces(void);
