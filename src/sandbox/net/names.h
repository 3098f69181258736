/* The addresses that stand for allowed names inside, and the name server that gives them out. */
#pragma once

#include "policy/hosts.h"

enum {
    NAMES_RANGE_BITS = 112,
    NAMES_COMMAND = 1, /* the number of the command's own address in each range */
    NAMES_PACKET_SIZE = 512,
};

typedef struct Names Names;

/* `hosts` has to outlive the Names. */
Names *names_new(const GPtrArray *hosts, gboolean has_v6);
void names_free(Names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, names_free)

/* The address with this number in the range of one family. */
Ip names_address(gboolean is_v4, guint16 number);

/* The name that an address stands for, or else the address as text. NULL for an address in one of
 * the ranges that has not been given out. */
char *names_find(const Names *names, const Ip *ip);

/* Writes the answer to a DNS query, and returns its size; 0 if none is due. If the name is not
 * allowed, sets *refused to it, with odd bytes escaped. Nothing is looked up. */
gsize names_answer(Names *names, const guchar *query, gsize size, guchar answer[NAMES_PACKET_SIZE],
                   char **refused);
