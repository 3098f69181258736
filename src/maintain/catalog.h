/* Everything in the store, read from the store itself: there is no registry to fall out of step. */
#pragma once

#include "store/manifest.h"
#include "store/usage.h"

typedef enum {
    ITEM_VOLUME,
    ITEM_WORKSPACE,
    ITEM_SNAPSHOT, /* of a run, or a check's cached layer */
} ItemKind;

typedef enum {
    STATUS_CURRENT,
    STATUS_PRESENT,
    STATUS_SHARED,
    STATUS_ORPHAN,
    STATUS_UNSAFE,
} ItemStatus;

typedef struct {
    ItemKind kind;
    char *dir;
    char *group;
    GPtrArray *tools;   /* the programs that made it */
    char *checkout;     /* the checkout that owns the item or made the snapshot; or NULL */
    char *project;      /* an id, or NULL */
    json_t *anchor;     /* NULL if it belongs to no checkout */
    Manifest *manifest; /* of a snapshot or a workspace's draft; or NULL */
    GPtrArray *needs;   /* the directories of the snapshots that it stands on */
    ItemStatus status;
    char *reason;
    gboolean damaged; /* its metadata does not say what it is */
    gboolean in_use;
    gboolean has_only_copies; /* a workspace with outputs that exist nowhere else */
    gint64 last_use;
    Usage usage;
} Item;

typedef struct {
    const Store *store;
    GPtrArray *items;
    GHashTable *by_dir;
    Ledger *ledger;
    gint64 bytes; /* of all the items */
    gint64 kept;  /* the bytes in kept/, which is no item and is never evicted */
} Catalog;

/* Reads only metadata. An item of a checkout is STATUS_PRESENT until catalog_prove() has looked for
 * the checkout. */
Catalog *catalog_read(const Store *store);
void catalog_measure(Catalog *catalog);

/* `current` is the directory in checkouts/ of the checkout that the user is in, or NULL. */
void catalog_prove(Catalog *catalog, const char *current);

void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Reads one item again, with its size and status. */
Item *item_examine(const Store *store, const Item *old, const char *current);
void item_free(Item *item);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Item, item_free)

/* Whether `filter` is NULL, the item's group, or a tool that made it. */
gboolean item_matches(const Item *item, const char *filter);
/* Such a volume holds nothing of the user's, so it may be evicted. */
gboolean item_is_compiler_cache(const Item *item);
json_t *item_to_json(const Item *item);
