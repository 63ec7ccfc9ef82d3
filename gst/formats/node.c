#include "gst/formats/node.h"

#include "gst/formats/lines.h"

/* Of two members with one name the last counts, as it does in Python. */
const SpfNode *spf_node_find(const SpfNode *object, const char *name)
{
    const SpfNode *found = NULL;
    FOR_EACH_CHILD (child, object)
        if (*child->name == *name && strcmp(child->name, name) == 0)
            found = child;
    return found && found->type != SPF_NODE_NULL ? found : NULL;
}

const char *spf_node_text(const SpfNode *object, const char *name)
{
    const SpfNode *node = spf_node_find(object, name);
    return node && node->type == SPF_NODE_TEXT ? node->text : NULL;
}

const char *spf_node_require(const SpfNode *object, const char *name, GError **error)
{
    const SpfNode *node = spf_node_find(object, name);
    if (node && node->type == SPF_NODE_TEXT && *node->text)
        return node->text;
    g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT, "'%s' %s", name,
                node && node->type != SPF_NODE_TEXT ? "must be one value, not a list or an object"
                                                    : "is missing");
    return NULL;
}

gboolean spf_node_number(const SpfNode *object, const char *name, double max, double *value,
                         GError **error)
{
    const SpfNode *node = spf_node_find(object, name);
    if (!node)
        return TRUE;
    if (node->type == SPF_NODE_TEXT && spf_parse_number(node->text, value) && *value >= 0 &&
        *value <= max)
        return TRUE;
    return spf_throw(error, SPF_ERROR_FORMAT, "'%s' must be a number from 0 to %.0f, not '%.*s'",
                     name, max, (int)MIN(node->length, 80), node->text);
}

gboolean spf_node_require_number(const SpfNode *object, const char *name, double max, double *value,
                                 GError **error)
{
    if (!spf_node_find(object, name))
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s' is missing", name);
    return spf_node_number(object, name, max, value, error);
}
