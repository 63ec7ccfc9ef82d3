/* Sets two sequences of rows side by side, as they come. What one is ahead by waits for the other,
 * and is dropped if that ends first. */
#pragma once

#include "gst/system/bytes.h"

#include <gst/gst.h>

typedef struct {
    gsize row_size;
    SpfBytes rows;
} SpfJointSide;

typedef struct {
    SpfJointSide left, right;
    gint64 tolerance; /* rows that may be dropped without a warning */
} SpfJoint;

void spf_joint_clear(SpfJoint *joint);
/* Takes the buffer, which may be NULL. */
gboolean spf_joint_add(SpfJointSide *side, GstBuffer *buffer, GError **error);
/* Sets `rows` to those that both sides have, or to NULL. `kept` is as in SpfStageRun. */
gboolean spf_joint_take(SpfJoint *joint, gboolean kept, GstBuffer **rows, GError **error);
/* The rows that one side is ahead by, after a take. */
gint64 spf_joint_waiting(const SpfJoint *joint);
