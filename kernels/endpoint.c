/* A frame is loud if it lies `threshold` over the noise floor, and audible at a part of that.
 * Audible frames in a row are a sound, unless they are as few as those of a click.
 *
 *   idle      There has been no sound for min-silence.
 *   open      There has been one. If the next pause comes now, it was nothing.
 *   speaking  Its sounds have had min-speech of loud frames. The next pause ends an utterance.
 *
 * A stream may begin with speech, whose floor is not known until it first pauses. So during the
 * first seconds, the frames are judged again whenever the floor has fallen. */
#include "kernels/endpoint.h"

#include <stdlib.h>

#define AUDIBLE_SHARE 0.5
#define SOUND_FRAMES 7
#define SETTLING_FRAMES (SPF_ENDPOINT_SETTLING_SECONDS * SPF_FLOOR_FRAME_RATE)
/* An utterance that is too long is cut in the middle of the quietest so many frames. */
#define CUT_FRAMES 10
/* A level lags behind the samples. */
#define LAG_FRAMES (SPF_FLOOR_SMOOTHING / 2)
/* Below this part of the floor, a frame is not the noise that the floor stands for. */
#define FAR_BELOW 0.1f

typedef enum {
    IDLE,
    OPEN,
    SPEAKING,
} State;

typedef struct {
    SpfLevel level;
    bool was_loud;
} Frame;

struct SpfEndpoint {
    SpfEndpointFunc func;
    void *owner;
    SpfNoiseFloor noise;
    float loud, audible;                     /* ratios to the floor */
    int64_t min_silence, min_speech;         /* frames */
    int64_t frame_size, max_length, padding; /* samples */

    int64_t position;
    int64_t earliest; /* the position before which no utterance may begin */
    int64_t measured; /* frames */
    bool is_settling;
    SpfLevel judged_floor; /* while it is settling */

    State state;
    int64_t run, loud_in_run; /* audible frames in a row, and the loud ones not yet counted */
    int64_t loud_frames;
    int64_t onset, sound_end; /* frames */
    int64_t start;            /* the position of the open utterance */
    bool continues;           /* it is the rest of one that was too long */

    int64_t capacity;
    Frame frames[]; /* a ring */
};

SpfEndpoint *spf_endpoint_new(const SpfEndpointOptions *options, SpfPcm pcm, int rate,
                              SpfEndpointFunc func, void *owner)
{
    const int64_t frame_size = spf_max(rate / SPF_FLOOR_FRAME_RATE, 1);
    const double frame_rate = (double)rate / (double)frame_size;
    const int64_t capacity =
        llround((options->max_duration + options->min_silence) * frame_rate) + SETTLING_FRAMES;
    SpfEndpoint *self = calloc(1, sizeof(SpfEndpoint) + capacity * sizeof(Frame));
    if (!self)
        return NULL;
    *self = (SpfEndpoint){.func = func,
                          .owner = owner,
                          .loud = (float)pow(10, options->threshold / 10),
                          .audible = (float)pow(10, AUDIBLE_SHARE * options->threshold / 10),
                          .min_silence = spf_max(llround(options->min_silence * frame_rate), 1),
                          .min_speech = spf_max(llround(options->min_speech * frame_rate), 1),
                          .frame_size = frame_size,
                          .max_length = spf_max((int64_t)(options->max_duration * rate), 1),
                          .padding = llround(options->padding * rate),
                          .is_settling = true,
                          .capacity = capacity};
    spf_noise_floor_init(&self->noise, pcm, rate);
    self->judged_floor = self->noise.floor;
    return self;
}

void spf_endpoint_free(SpfEndpoint *self)
{
    free(self);
}

static Frame *frame_at(SpfEndpoint *self, int64_t index)
{
    return &self->frames[index % self->capacity];
}

static float ratio_at(SpfEndpoint *self, int64_t index)
{
    return spf_noise_floor_ratio(&self->noise, &frame_at(self, index)->level);
}

static int64_t position_of(const SpfEndpoint *self, int64_t frame)
{
    return spf_max((frame - LAG_FRAMES) * self->frame_size, self->earliest);
}

static int64_t padded_start(const SpfEndpoint *self, int64_t frame)
{
    return spf_max(position_of(self, frame) - self->padding, self->earliest);
}

/* The padding is no longer than the pause that is waited for. */
static int64_t padded_end(const SpfEndpoint *self)
{
    const int64_t padding = spf_min(self->padding, self->min_silence * self->frame_size);
    return spf_min(self->sound_end * self->frame_size + padding, self->position);
}

static void give_utterance(SpfEndpoint *self, int64_t end)
{
    self->func(self->owner,
               (SpfEndpointEvent){.kind = SPF_UTTERANCE, .start = self->start, .end = end});
    self->earliest = self->start = end;
    self->is_settling = false;
}

/* In the second half of what is allowed, so that no piece is tiny. */
static int64_t find_quietest(SpfEndpoint *self)
{
    const int64_t limit = self->start + self->max_length;
    const int64_t last = spf_min(limit / self->frame_size, self->measured);
    int64_t best = limit;
    float least = INFINITY;
    for (int64_t first = (limit - self->max_length / 2) / self->frame_size;
         first + CUT_FRAMES <= last; first++) {
        float sum = 0;
        for (int i = 0; i < CUT_FRAMES; i++)
            sum += ratio_at(self, first + i);
        if (sum <= least) {
            least = sum;
            best = position_of(self, first + CUT_FRAMES / 2);
        }
    }
    return best;
}

static bool has_sound_left(const SpfEndpoint *self)
{
    return self->sound_end * self->frame_size > self->start;
}

static void cut_if_too_long(SpfEndpoint *self)
{
    while (has_sound_left(self) && padded_end(self) - self->start > self->max_length) {
        give_utterance(self, find_quietest(self));
        self->continues = true;
    }
}

/* Noise that sets in passes for speech until the floor has risen to it. Then nothing stands out. */
static bool was_only_noise(SpfEndpoint *self)
{
    int64_t above = 0, below = 0;
    const int64_t end = spf_min(self->sound_end, self->measured);
    for (int64_t i = self->start / self->frame_size; i < end; i++) {
        const float ratio = ratio_at(self, i);
        above += ratio >= self->loud;
        below += ratio < FAR_BELOW && frame_at(self, i)->was_loud;
    }
    return above < (self->min_speech + 1) / 2 && below < self->min_speech + SPF_FLOOR_SMOOTHING;
}

static void close_utterance(SpfEndpoint *self)
{
    if (self->state == SPEAKING) {
        const int64_t end = position_of(self, self->sound_end);
        self->func(self->owner, (SpfEndpointEvent){.kind = SPF_SPEECH_ENDED, .end = end});
        cut_if_too_long(self);
        if (self->continues ? has_sound_left(self) : !was_only_noise(self))
            give_utterance(self, padded_end(self));
        self->is_settling = false;
    }
    self->state = IDLE;
    self->continues = false;
}

static void note_sound(SpfEndpoint *self, int64_t index)
{
    if (self->state == IDLE) {
        self->state = OPEN;
        self->onset = index + 1 - self->run;
        self->loud_frames = 0;
    }
    self->sound_end = index + 1;
    self->loud_frames += self->loud_in_run;
    self->loud_in_run = 0;
    if (self->state != OPEN)
        return;

    /* Faint sounds may go on for ever. */
    self->onset = spf_max(self->onset, index - self->max_length / self->frame_size / 2);
    self->start = padded_start(self, self->onset);
    if (self->loud_frames >= self->min_speech) {
        self->state = SPEAKING;
        self->func(self->owner, (SpfEndpointEvent){.kind = SPF_SPEECH_BEGAN,
                                                   .start = position_of(self, self->onset)});
    }
}

static void judge(SpfEndpoint *self, int64_t index)
{
    const float ratio = ratio_at(self, index);
    frame_at(self, index)->was_loud = ratio >= self->loud;
    if (ratio > self->audible) {
        self->run++;
        self->loud_in_run += ratio >= self->loud;
    } else {
        self->run = self->loud_in_run = 0;
    }

    if (self->run >= SOUND_FRAMES)
        note_sound(self, index);
    /* A sound that has just begun is waited for. */
    if (!self->run && index + 1 - self->sound_end >= self->min_silence)
        close_utterance(self);
    else if (self->state == SPEAKING)
        cut_if_too_long(self);
}

static bool floor_has_fallen(const SpfEndpoint *self)
{
    for (int b = 0; b < SPF_FLOOR_BANDS; b++)
        if (self->noise.floor.band[b] < 0.8f * self->judged_floor.band[b])
            return true;
    return false;
}

/* Speech that has been reported stays, but may have begun earlier. */
static void move_onset_back(SpfEndpoint *self)
{
    int64_t run = 0;
    for (int64_t i = self->onset - 1; i >= 0 && self->onset - i - run < self->min_silence; i--) {
        run = ratio_at(self, i) > self->audible ? run + 1 : 0;
        if (run >= SOUND_FRAMES || (run && i + 1 == self->onset))
            self->onset = i;
    }
    self->start = padded_start(self, self->onset);
}

static void end_frame(SpfEndpoint *self)
{
    int64_t next = self->measured++;
    *frame_at(self, next) = (Frame){.level = spf_noise_floor_end_frame(&self->noise)};
    self->is_settling &= self->measured <= SETTLING_FRAMES;
    if (self->is_settling && floor_has_fallen(self)) {
        self->judged_floor = self->noise.floor;
        if (self->state == SPEAKING) {
            move_onset_back(self);
        } else {
            self->state = IDLE;
            next = self->run = self->loud_in_run = 0;
        }
    }
    for (; next < self->measured; next++)
        judge(self, next);
}

/* Goes on by `count`, or to the end of the frame. Returns how far. `samples` may be NULL. */
static int64_t advance(SpfEndpoint *self, const uint8_t *samples, int64_t count)
{
    const int64_t step = spf_min(count, self->frame_size - self->position % self->frame_size);
    if (samples)
        spf_noise_floor_add(&self->noise, samples, step);
    self->position += step;
    if (self->position % self->frame_size == 0)
        end_frame(self);
    return step;
}

void spf_endpoint_add(SpfEndpoint *self, const uint8_t *samples, int64_t count)
{
    const size_t size = spf_pcm_frame_size(self->noise.pcm);
    for (int64_t done = 0; done < count;)
        done += advance(self, samples + done * size, count - done);
}

void spf_endpoint_skip(SpfEndpoint *self, int64_t count)
{
    /* After a whole ring of empty frames, more of them change nothing. */
    const int64_t idle = spf_max(count / self->frame_size - self->capacity - 1, 0);
    for (int64_t left = count - idle * self->frame_size; left > 0;)
        left -= advance(self, NULL, left);
    self->position += idle * self->frame_size;
    self->measured += idle;
}

void spf_endpoint_break(SpfEndpoint *self)
{
    /* The frame that is not complete belongs to a sound that reaches it. */
    if (self->state == SPEAKING && self->run)
        self->sound_end = self->measured + 1;
    close_utterance(self);
    self->earliest = self->position;
    self->run = self->loud_in_run = 0;
    self->is_settling = false;
}

int64_t spf_endpoint_first_needed(const SpfEndpoint *self)
{
    if (self->is_settling)
        return 0;
    return self->state == IDLE ? padded_start(self, self->measured - self->run) : self->start;
}

bool spf_endpoint_saw_damage(const SpfEndpoint *self)
{
    return self->noise.damaged;
}
