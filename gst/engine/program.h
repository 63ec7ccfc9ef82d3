/* Prepared passes as one program for a card: see kernels/cuda/program.h. */
#pragma once

#include "gst/engine/piece.h"

/* One place in the batch. */
typedef struct {
    SpfPass *pass;    /* NULL if it has no rows */
    GstBuffer *input; /* NULL if it is empty */
    gboolean on_card; /* the buffer only wraps an address there */
    gint64 length, true_length;
} SpfProgramMember;

void spf_program_member_clear(gpointer member);

typedef struct SpfCardProgram SpfCardProgram;

/* The card that holds this address, or -1. `card` is any that is open. */
int spf_card_locate(SpfBackend *card, const void *memory);

/* `shape` is members, rows and columns. Afterwards it needs only the inputs that are on the card.
 * `threads` is as for spf_queue_new(). */
SpfCardProgram *spf_card_program_new(SpfBackend *card, const SpfProgramMember *members,
                                     const gint64 shape[3], float pad_value, int threads,
                                     GError **error);
void spf_card_program_free(SpfCardProgram *program);

gsize spf_card_program_workspace_size(const SpfCardProgram *program);
gboolean spf_card_program_enqueue(SpfCardProgram *program, const SpfProgramTarget *target,
                                  GError **error);
/* Whether the card has done it. The first time that it has, what it met there is told. */
gboolean spf_card_program_poll(SpfCardProgram *program, gboolean wait, SpfWarnings *warnings,
                               GError **error);
