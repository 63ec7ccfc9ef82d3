/* What an application that is not gst-launch-1.0 does with a pipeline. Each test runs in a new
 * folder with a.wav, of 2 s, and a wav.scp that lists it as a, b and c. */
#pragma once

#include "tests/elements/common.h"

#define WAV "filesrc location=a.wav ! wavparse"
#define WAV_FRAMES 198
#define APPSRC "appsrc name=in format=time caps=" AUDIO_CAPS

void enter_new_folder(void);
void remove_folder(void);

typedef struct {
    GstElement *pipeline;
    GString *errors, *warnings; /* their texts, a line each */
    int times_playing;          /* that the pipeline has announced that state */
} Host;

Host *host_new(const char *line);
/* Stops the pipeline. */
void host_free(Host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Host, host_free)

/* It belongs to the pipeline. */
gpointer host_element(Host *host, const char *name);
void host_set_state(Host *host, GstState state);
/* Reads the bus until such a message, which must come. */
void host_wait(Host *host, GstMessageType types);
/* Plays until EOS, even past an error. */
void host_play(Host *host);
/* Goes to READY, and reads what is left on the bus. */
void host_stop(Host *host);
/* Pushes silence into the appsrc. */
void host_push(Host *host, GstClockTime time, GstClockTime duration);

void assert_says(const GString *text, const char *words);
/* Whether a file holds "old", as make_old() leaves it. */
void make_old(const char *path);
gboolean is_old(const char *path);
/* The rows of the first matrix of an archive. */
int rows_in(const char *path);
