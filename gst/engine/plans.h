/* Counted plans, and a cache of those that are costly to make. */
#pragma once

#include "gst/system/error.h"
#include "kernels/kernel.h"

typedef GBytes SpfSharedPlan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfSharedPlan, g_bytes_unref)

/* Takes over a plan. For NULL, it sets a settings error from `cause` and returns NULL. */
SpfSharedPlan *spf_plan_share(SpfPlan *plan, const SpfKernelError *cause, GError **error);
#define spf_plan_of(shared) ((const SpfPlan *)g_bytes_get_data(shared, NULL))

/* What tells the plans of one cache apart. Members that do not are left at 0. */
typedef struct {
    double factor;
    int rate, channels;
} SpfPlanKey;

/* Any number of threads may use it at once. */
typedef struct SpfPlanCache SpfPlanCache;

SpfPlanCache *spf_plan_cache_new(void);
void spf_plan_cache_free(SpfPlanCache *cache);

typedef SpfPlan *(*SpfMakePlanFunc)(gconstpointer settings, SpfPlanKey key, SpfKernelError *error);

/* A new reference to the plan for this key, which is made if need be. NULL if that fails. */
SpfSharedPlan *spf_plan_cache_get(SpfPlanCache *cache, SpfPlanKey key, SpfMakePlanFunc make,
                                  gconstpointer settings, SpfKernelError *error);
