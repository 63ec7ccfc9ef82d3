/* Measures audio in frames of 10 ms, in four bands of speech, and tracks the noise under it. */
#pragma once

#include "kernels/pcm.h"

#include <stdbool.h>

#define SPF_FLOOR_BANDS 4
#define SPF_FLOOR_FRAME_RATE 100
/* A level is the mean of so many frames. */
#define SPF_FLOOR_SMOOTHING 5
/* The floor is found from blocks of that many frames: so many of the last ones. */
#define SPF_FLOOR_BLOCKS 200

/* Powers, on the 16-bit scale. All are 0 for digital silence. */
typedef struct {
    float band[SPF_FLOOR_BANDS];
} SpfLevel;

/* Each band has the same band-pass filter of second order twice in a row. */
typedef struct {
    double b0[SPF_FLOOR_BANDS], a1[SPF_FLOOR_BANDS], a2[SPF_FLOOR_BANDS];
    double z1[2][SPF_FLOOR_BANDS], z2[2][SPF_FLOOR_BANDS];
} SpfBandFilters;

typedef struct {
    SpfLevel floor; /* infinite until a block has been measured */
    int damaged;    /* a sample was NaN or infinite, and counted as 0 */

    /*< private >*/
    SpfPcm pcm;
    SpfBandFilters filters;
    double leak, last_input, last_output; /* of the high-pass filter before them */
    bool has_input, varies;               /* ever; in this frame */
    double sums[SPF_FLOOR_BANDS];
    int64_t summed, silent_frames, frames, blocks;
    SpfLevel recent[SPF_FLOOR_SMOOTHING];
    SpfLevel lows[SPF_FLOOR_BLOCKS], peaks[SPF_FLOOR_BLOCKS];
} SpfNoiseFloor;

/* It listens to the channel of `pcm`. */
void spf_noise_floor_init(SpfNoiseFloor *self, SpfPcm pcm, int rate);
/* Adds sample frames to the frame that is being measured. */
void spf_noise_floor_add(SpfNoiseFloor *self, const uint8_t *samples, int64_t count);
/* Ends that frame, and gives the level there. */
SpfLevel spf_noise_floor_end_frame(SpfNoiseFloor *self);
/* A level's power over the floor's, as the mean of the bands. */
float spf_noise_floor_ratio(const SpfNoiseFloor *self, const SpfLevel *level);
