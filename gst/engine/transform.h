/* Applies the transforms that a list asks for, between reading a clip and the line. */
#pragma once

#include "gst/engine/item.h"

/* The item has its clip, and becomes floats in memory. A length that misses the stated one only by
 * rounding is made that. With `shape_only` the clip is not read. */
gboolean spf_item_transform(SpfItem *item, const SpfTransform *transforms, SpfStated stated,
                            gboolean shape_only, GError **error);
