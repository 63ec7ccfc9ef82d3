#include "gst/corpus/passedover.h"

#define MAX_NAMED_ENDINGS 20

static int compare_endings(gconstpointer a, gconstpointer b, gpointer unused)
{
    return strcmp(a, b);
}

GTree *spf_passed_over_new(void)
{
    return g_tree_new_full(compare_endings, NULL, g_free, NULL);
}

void spf_pass_over(GTree *counts, const char *name)
{
    const char *slash = strrchr(name, '/'), *dot = strrchr(slash ? slash : name, '.');
    char *ending = dot ? g_ascii_strdown(dot, -1) : g_strdup("without an ending");
    const guint count = GPOINTER_TO_UINT(g_tree_lookup(counts, ending));
    g_tree_replace(counts, ending, GUINT_TO_POINTER(count + 1));
}

char *spf_describe_passed_over(GTree *counts, const char *why)
{
    g_autoptr(GString) endings = g_string_new(NULL);
    guint total = 0, named = 0;
    for (GTreeNode *node = g_tree_node_first(counts); node; node = g_tree_node_next(node)) {
        const guint count = GPOINTER_TO_UINT(g_tree_node_value(node));
        total += count;
        if (named++ < MAX_NAMED_ENDINGS)
            g_string_append_printf(endings, "%s%u %s", endings->len ? ", " : "", count,
                                   (char *)g_tree_node_key(node));
    }
    if (named > MAX_NAMED_ENDINGS)
        g_string_append_printf(endings, ", and %u more endings", named - MAX_NAMED_ENDINGS);
    if (!total)
        return NULL;
    return g_strdup_printf("%u file%s %s: %s", total, total == 1 ? " that is" : "s that are", why,
                           endings->str);
}
