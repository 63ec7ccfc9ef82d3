/* The containers that are read, and how each shows that it is whole. They hold their audio
 * themselves: playlists and the like name other files or URLs, and are not among them. */
#pragma once

#include <glib.h>

typedef enum {
    SPF_STATES_SECONDS, /* if anything, and perhaps only as a guess */
    SPF_STATES_SAMPLES,
    SPF_STATES_BYTES, /* which chunks.h, ogg.h or pcm.h checks */
    SPF_STATES_INDEX, /* the place of every packet */
    SPF_STATES_FRAMES,
} SpfStatement;

typedef struct {
    const char *demuxers; /* with commas between them */
    SpfStatement states;
    gboolean ends_itself;      /* so it may be followed by more in an archive */
    gboolean is_bare;          /* it is only frames, and its demuxer takes tags for more of them */
    gboolean has_short_packet; /* the demuxer cuts blocks itself, and marks the last as corrupt */
} SpfContainer;

/* NULL if files of this demuxer are not read. */
const SpfContainer *spf_container_find(const char *demuxer);
