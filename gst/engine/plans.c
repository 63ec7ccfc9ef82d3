#include "gst/engine/plans.h"

#include <stdlib.h>

#define MAX_CACHED_PLANS 256

struct SpfPlanCache {
    GMutex lock;
    GHashTable *plans;
};

SpfSharedPlan *spf_plan_share(SpfPlan *plan, const SpfKernelError *cause, GError **error)
{
    if (plan)
        return g_bytes_new_with_free_func(plan, plan->size, free, plan);
    (void)spf_throw_kernel(error, SPF_ERROR_SETTINGS, cause);
    return NULL;
}

static guint hash_key(gconstpointer data)
{
    const SpfPlanKey *key = data;
    return g_double_hash(&key->factor) + 31 * (guint)key->rate + (guint)key->channels;
}

static gboolean equal_keys(gconstpointer left, gconstpointer right)
{
    const SpfPlanKey *a = left, *b = right;
    return a->factor == b->factor && a->rate == b->rate && a->channels == b->channels;
}

SpfPlanCache *spf_plan_cache_new(void)
{
    SpfPlanCache *self = g_new(SpfPlanCache, 1);
    g_mutex_init(&self->lock);
    self->plans =
        g_hash_table_new_full(hash_key, equal_keys, g_free, (GDestroyNotify)g_bytes_unref);
    return self;
}

void spf_plan_cache_free(SpfPlanCache *self)
{
    g_hash_table_unref(self->plans);
    g_mutex_clear(&self->lock);
    g_free(self);
}

SpfSharedPlan *spf_plan_cache_get(SpfPlanCache *self, SpfPlanKey key, SpfMakePlanFunc make,
                                  gconstpointer settings, SpfKernelError *error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    SpfSharedPlan *plan = g_hash_table_lookup(self->plans, &key);
    if (!plan) {
        plan = spf_plan_share(make(settings, key, error), error, NULL);
        if (!plan)
            return NULL;
        if (g_hash_table_size(self->plans) >= MAX_CACHED_PLANS)
            g_hash_table_remove_all(self->plans);
        g_hash_table_insert(self->plans, g_memdup2(&key, sizeof(key)), plan);
    }
    return g_bytes_ref(plan);
}
