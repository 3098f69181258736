/* Descriptors that close when their variable goes out of scope. */
#pragma once

/* Closes *fd if it is open, sets it to -1, and leaves errno alone. */
void fd_close(int *fd);
#define auto_fd __attribute__((cleanup(fd_close), unused))
