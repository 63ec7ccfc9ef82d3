#include "gst/corpus/shuffle.h"

#include "kernels/random.h"

/* This many files are read at a time. A lane is a series of files, read one after another. */
#define LANES 4

/* A file with many utterances in it. */
typedef struct {
    guint64 draw;
    GArray *members; /* entry numbers */
} Pack;

static void free_pack(gpointer data)
{
    g_autofree Pack *pack = data;
    g_array_unref(pack->members);
}

static GPtrArray *find_packs(const SpfCatalogue *catalogue, guint64 seed)
{
    GPtrArray *packs = g_ptr_array_new_with_free_func(free_pack);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < catalogue->entries->len; i++) {
        const SpfEntry *entry = spf_catalogue_entry(catalogue, i);
        if (entry->blob.kind != SPF_BLOB_FILE || entry->blob.size < 0)
            continue;
        Pack *pack = g_hash_table_lookup(by_path, entry->blob.source);
        if (!pack) {
            /* A key, unlike a path, is the same wherever the corpus is mounted. */
            pack = g_new(Pack, 1);
            *pack = (Pack){.draw = spf_random_mix(spf_random_mix_string(seed, entry->key), 1),
                           .members = g_array_new(FALSE, FALSE, sizeof(guint))};
            g_hash_table_insert(by_path, (gpointer)entry->blob.source, pack);
            g_ptr_array_add(packs, pack);
        }
        g_array_append_val(pack->members, i);
    }
    return packs;
}

static int compare_draws(gconstpointer a, gconstpointer b)
{
    const guint64 x = (*(Pack *const *)a)->draw, y = (*(Pack *const *)b)->draw;
    return (x > y) - (x < y);
}

static int compare_offsets(gconstpointer a, gconstpointer b, gpointer data)
{
    const SpfCatalogue *catalogue = data;
    const gint64 x = spf_catalogue_entry(catalogue, *(const guint *)a)->blob.offset;
    const gint64 y = spf_catalogue_entry(catalogue, *(const guint *)b)->blob.offset;
    return (x > y) - (x < y);
}

/* Each file joins the shortest lane, and is read at a pace of its own, in steps that the drawn
 * ranks give. So its utterances meet others in each epoch. */
static void rank_packs(const SpfCatalogue *catalogue, GPtrArray *packs, double *ranks)
{
    double ends[LANES] = {0}, last = G_MINDOUBLE;
    g_ptr_array_sort(packs, compare_draws);
    for (guint i = 0; i < packs->len; i++) {
        const Pack *pack = packs->pdata[i];
        const double pace = 1 + spf_random_uniform(pack->draw, 0);
        guint lane = 0;
        for (guint other = 1; other < LANES; other++)
            if (ends[other] < ends[lane])
                lane = other;
        g_array_sort_with_data(pack->members, compare_offsets, (gpointer)catalogue);
        for (guint j = 0; j < pack->members->len; j++) {
            double *rank = &ranks[g_array_index(pack->members, guint, j)];
            *rank = ends[lane] += pace * *rank;
        }
        last = MAX(last, ends[lane]);
    }
    for (guint i = 0; i < packs->len; i++) {
        const GArray *members = ((Pack *)packs->pdata[i])->members;
        for (guint j = 0; j < members->len; j++)
            ranks[g_array_index(members, guint, j)] /= last;
    }
}

double *spf_shuffle_ranks(const SpfCatalogue *catalogue, guint64 seed, guint64 epoch)
{
    double *ranks = g_new(double, catalogue->entries->len + 1);
    seed = spf_random_mix(spf_random_mix(0, seed), epoch);
    for (guint i = 0; i < catalogue->entries->len; i++)
        ranks[i] = spf_random_uniform(
            spf_random_mix_string(seed, spf_catalogue_entry(catalogue, i)->key), 0);
    g_autoptr(GPtrArray) packs = find_packs(catalogue, seed);
    /* With no more files than lanes, every epoch would have nearly the same order. */
    if (packs->len > LANES)
        rank_packs(catalogue, packs, ranks);
    return ranks;
}
