#include "sandbox/net/names.h"

#include <arpa/nameser.h>

#include "base/text.h"
#include "policy/policy.h"

enum {
    FIRST_NUMBER = NAMES_COMMAND + 1,
    MOST_NAMES = 60000,
    TTL_SECONDS = 3600,
    /* In the third and the fourth byte of a packet. */
    IS_ANSWER = 0x80,
    OPCODE = 0x78,
    IS_AUTHORITATIVE = 0x04,
    WANTS_RECURSION = 0x01,
    HAS_RECURSION = 0x80,
};

struct Names {
    const GPtrArray *hosts;
    gboolean has_v6;
    GPtrArray *given;    /* names, from FIRST_NUMBER on */
    GHashTable *numbers; /* by those names */
};

Names *names_new(const GPtrArray *hosts, gboolean has_v6)
{
    Names *names = g_new(Names, 1);
    *names = (Names){.hosts = hosts,
                     .has_v6 = has_v6,
                     .given = strings_new(),
                     .numbers = g_hash_table_new(g_str_hash, g_str_equal)};
    return names;
}

void names_free(Names *names)
{
    g_hash_table_unref(names->numbers);
    g_ptr_array_unref(names->given);
    g_free(names);
}

Ip names_address(gboolean is_v4, guint16 number)
{
    Ip ip;
    ip_parse(is_v4 ? HOSTS_RANGE_V4 : HOSTS_RANGE_V6, &ip);
    ip.s6_addr16[7] = htons(number);
    return ip;
}

char *names_find(const Names *names, const Ip *ip)
{
    Ip range = names_address(ip_is_v4(ip), 0);
    if (!ip_has_prefix(ip, &range, NAMES_RANGE_BITS))
        return ip_format(ip);
    guint index = (guint)ntohs(ip->s6_addr16[7]) - FIRST_NUMBER;
    return index < names->given->len ? g_strdup(names->given->pdata[index]) : NULL;
}

/* 0 if none is left. */
static guint16 give_number(Names *names, const char *name)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(names->numbers, name));
    if (!number && names->given->len < MOST_NAMES) {
        char *copy = g_strdup(name);
        number = FIRST_NUMBER + names->given->len;
        g_ptr_array_add(names->given, copy);
        g_hash_table_insert(names->numbers, copy, GUINT_TO_POINTER(number));
    }
    return (guint16)number;
}

/* Returns where the only question ends, or 0 if the query is malformed. */
static gsize read_question(const guchar *query, gsize size, GString *name)
{
    if (query[4] != 0 || query[5] != 1)
        return 0;
    gsize at = NS_HFIXEDSZ;
    while (at < size && query[at]) {
        gsize end = at + 1 + query[at];
        if (query[at] > NS_MAXLABEL || end >= MIN(size, NS_HFIXEDSZ + NS_MAXCDNAME))
            return 0;
        if (name->len)
            g_string_append_c(name, '.');
        for (at++; at < end; at++) {
            char c = (char)query[at];
            if (g_ascii_isalnum(c) || c == '-' || c == '_')
                g_string_append_c(name, g_ascii_tolower(c));
            else
                g_string_append_printf(name, "\\x%02x", query[at]);
        }
    }
    return at + 1 + NS_QFIXEDSZ <= size ? at + 1 + NS_QFIXEDSZ : 0;
}

/* Returns the answer's code. *ip stays unspecified if the name has no address of this type. */
static ns_rcode look_up(Names *names, const char *name, guint type, Ip *ip)
{
    gboolean is_v4 = type == ns_t_a, has_address = is_v4 || (type == ns_t_aaaa && names->has_v6);
    if (g_str_equal(name, HOSTS_LOCAL) || g_str_equal(name, POLICY_HOSTNAME)) {
        if (has_address)
            ip_parse(is_v4 ? "127.0.0.1" : "::1", ip);
        return ns_r_noerror;
    }
    if (!hosts_is_name(name) || !hosts_allow(names->hosts, name, 0))
        return ns_r_nxdomain;
    if (!has_address)
        return ns_r_noerror;
    guint16 number = give_number(names, name);
    if (number)
        *ip = names_address(is_v4, number);
    return number ? ns_r_noerror : ns_r_servfail;
}

static gsize append_answer(guchar *answer, gsize at, const Ip *ip)
{
    guchar size = ip_is_v4(ip) ? NS_INADDRSZ : NS_IN6ADDRSZ;
    const guint16 fields[] = {htons(NS_CMPRSFLGS << 8 | NS_HFIXEDSZ), /* the question's name */
                              htons(ip_is_v4(ip) ? ns_t_a : ns_t_aaaa),
                              htons(ns_c_in),
                              0,
                              htons(TTL_SECONDS),
                              htons(size)};
    memcpy(answer + at, fields, sizeof fields);
    memcpy(answer + at + sizeof fields, ip->s6_addr + sizeof *ip - size, size);
    answer[7] = 1; /* the number of answers */
    return at + sizeof fields + size;
}

gsize names_answer(Names *names, const guchar *query, gsize size, guchar answer[NAMES_PACKET_SIZE],
                   char **refused)
{
    if (size < NS_HFIXEDSZ || query[2] & IS_ANSWER)
        return 0;
    g_autoptr(GString) name = g_string_new(NULL);
    gsize end = query[2] & OPCODE ? 0 : read_question(query, size, name);
    memset(answer, 0, NS_HFIXEDSZ);
    memcpy(answer, query, NS_INT16SZ);
    answer[2] = IS_ANSWER | IS_AUTHORITATIVE | (query[2] & (OPCODE | WANTS_RECURSION));
    answer[3] = HAS_RECURSION | ns_r_formerr;
    if (!end)
        return NS_HFIXEDSZ;

    answer[5] = 1; /* the number of questions */
    memcpy(answer + NS_HFIXEDSZ, query + NS_HFIXEDSZ, end - NS_HFIXEDSZ);
    guint type = (guint)query[end - NS_QFIXEDSZ] << 8 | query[end - NS_QFIXEDSZ + 1];
    Ip ip = IN6ADDR_ANY_INIT;
    ns_rcode code = look_up(names, name->str, type, &ip);
    answer[3] = (guchar)(HAS_RECURSION | code);
    /* No flag would make a reverse look-up work. */
    if (code == ns_r_nxdomain && type != ns_t_ptr && name->len)
        *refused = g_strdup(name->str);
    return IN6_IS_ADDR_UNSPECIFIED(&ip) ? end : append_answer(answer, end, &ip);
}
