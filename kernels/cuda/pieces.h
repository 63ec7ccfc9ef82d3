/* Divides the spans of a call into rounds that fit a given amount of working memory. */
#pragma once

#include "kernels/kernel.h"

#include <vector>

namespace spf
{

/* A span, or a part of one, with just the input that it needs. */
struct Piece {
    SpfSpan span;
    SpfSpan *whole;
};

class Cutter
{
  public:
    Cutter(SpfSpan *spans, size_t count);

    bool at_end() const;
    /* Whether the next round needs the state that the last one leaves. */
    bool needs_state() const;
    /* The room for a round of as few outputs as there can be. */
    size_t least_room() const;
    /* The next round. It exceeds `room` only if its one piece cannot be cut smaller. */
    std::vector<Piece> peek(size_t room) const;
    void advance(const std::vector<Piece> &round);

  private:
    std::vector<SpfSpan *> order; /* those with output, grouped by the transform that they need */
    size_t next = 0;
    int64_t done = 0; /* outputs of order[next] */
};

} // namespace spf
