/* Decides where the utterances of a stream begin and end. It keeps no samples. Positions count
 * sample frames from the start, lost ones too, and no decision depends on how the input is cut up.
 */
#pragma once

#include "kernels/noisefloor.h"

/* How much of the beginning may be needed until the noise is known. */
#define SPF_ENDPOINT_SETTLING_SECONDS 3

typedef struct {
    double min_silence, min_speech, max_duration, padding; /* seconds */
    double threshold;                                      /* dB */
} SpfEndpointOptions;

typedef struct {
    enum {
        SPF_SPEECH_BEGAN, /* at `start` */
        SPF_UTTERANCE,    /* from `start` to `end`, with its padding */
        SPF_SPEECH_ENDED, /* at `end`; any last utterance of it comes next */
    } kind;
    int64_t start, end;
} SpfEndpointEvent;

typedef void (*SpfEndpointFunc)(void *owner, SpfEndpointEvent event);

typedef struct SpfEndpoint SpfEndpoint;

/* `func` is called from within the functions below. NULL if there is no memory. */
SpfEndpoint *spf_endpoint_new(const SpfEndpointOptions *options, SpfPcm pcm, int rate,
                              SpfEndpointFunc func, void *owner);
void spf_endpoint_free(SpfEndpoint *self);

void spf_endpoint_add(SpfEndpoint *self, const uint8_t *samples, int64_t count);
/* Time for which there are no samples counts as a pause. */
void spf_endpoint_skip(SpfEndpoint *self, int64_t count);
/* Ends any open utterance here. More may follow, over the same noise. */
void spf_endpoint_break(SpfEndpoint *self);

/* No utterance that is still to come begins before this. */
int64_t spf_endpoint_first_needed(const SpfEndpoint *self);
/* Whether a sample was NaN or infinite. */
bool spf_endpoint_saw_damage(const SpfEndpoint *self);
