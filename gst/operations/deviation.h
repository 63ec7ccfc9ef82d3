/* The options that shape the divisor of norm-vars, which cmvn and the front ends share. */
#pragma once

#include "gst/engine/options.h"

/* Entries of a table, for the SpfCmvnOptions `member` of SPF_SETTINGS. */
/* clang-format off */
#define SPF_DEVIATION_OPTIONS(member)                                                              \
    {SPF_BOOL("unbiased", member.unbiased, FALSE),                                                 \
     "For norm-vars, compute the variance of N frames by dividing by N - 1 and not by N",          \
     .added_later = TRUE},                                                                         \
    {SPF_DOUBLE("variance-offset", member.variance_offset, 0, 0, 1e6),                             \
     "For norm-vars, a constant to add to the variance before its square root is taken",           \
     .added_later = TRUE},                                                                         \
    {SPF_DOUBLE("deviation-offset", member.deviation_offset, 0, 0, 1e6),                           \
     "For norm-vars, a constant to add to the standard deviation", .added_later = TRUE}
/* clang-format on */
