/* A record of a list, from JSON or from a table, as a tree in one array: each node is followed by
 * its children. */
#pragma once

#include "gst/system/error.h"

typedef enum {
    SPF_NODE_NULL,
    SPF_NODE_TEXT, /* a string, a number as it is written, "true" or "false" */
    SPF_NODE_OBJECT,
    SPF_NODE_ARRAY,
} SpfNodeType;

typedef struct {
    const char *name; /* in an object; else "" */
    const char *text; /* of an object or array it is the JSON, without a NUL at its end */
    guint length;     /* of the text */
    guint span;       /* the nodes of its tree, itself included */
    SpfNodeType type;
} SpfNode;

/* A record with its place. It lasts for one call of an SpfRowFunc. */
typedef struct {
    const char *path;
    guint line;
    const SpfNode *root; /* an object; or NULL, and then `fault` says why */
    const char *fault;
} SpfRow;

typedef gboolean (*SpfRowFunc)(gpointer data, const SpfRow *row, GError **error);

/* Here and below, the parent may be NULL. */
#define FOR_EACH_CHILD(child, parent)                                                              \
    for (const SpfNode *child = (parent) ? (parent) + 1 : NULL;                                    \
         (child) && (child) < (parent) + (parent)->span; (child) += (child)->span)

/* NULL if the member is missing or null. */
const SpfNode *spf_node_find(const SpfNode *object, const char *name);
/* NULL also if it is an object or an array. */
const char *spf_node_text(const SpfNode *object, const char *name);
/* For a member that must be there, and not be empty. */
const char *spf_node_require(const SpfNode *object, const char *name, GError **error);
/* A number from 0 to `max`. With spf_node_number() it may be missing, which leaves `value`. */
gboolean spf_node_number(const SpfNode *object, const char *name, double max, double *value,
                         GError **error);
gboolean spf_node_require_number(const SpfNode *object, const char *name, double max, double *value,
                                 GError **error);
