/* The options that shape the divisor of norm-vars, which cmvn and the front ends share. */
#pragma once

#include "gst/engine/options.h"

/* Entries of a table, for the SpfCmvnOptions `member` of SPF_SETTINGS. */
/* clang-format off */
#define SPF_DEVIATION_OPTIONS(member)                                                              \
    {SPF_BOOL("unbiased", member.unbiased, FALSE),                                                 \
     "Take the variance for norm-vars over one frame fewer than there are", .added_later = TRUE},  \
    {SPF_DOUBLE("variance-offset", member.variance_offset, 0, 0, 1e6),                             \
     "Added to the variance for norm-vars, before its root", .added_later = TRUE},                 \
    {SPF_DOUBLE("deviation-offset", member.deviation_offset, 0, 0, 1e6),                           \
     "Added to the standard deviation for norm-vars", .added_later = TRUE}
/* clang-format on */
