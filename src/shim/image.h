/* A program or a library on disk, read as far as starting it needs. The file may be anything. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    const char *data; /* NULL if it cannot be read */
    size_t size;
    ino_t inode;
} Image;

/* `real` is a real path. Sets errno on failure. */
Image image_open(const char *real);
void image_close(Image *image);

/* Whether the image is a program in which a preload library would not see every path: static,
 * written in Go, or for another loader than this process's. */
bool image_bypasses(const Image *image);

/* The string of the next dynamic entry with this tag, or NULL. Start with *index at 0. */
const char *image_next_string(const Image *image, long tag, size_t *index);
