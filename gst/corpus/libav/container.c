#include "gst/corpus/libav/container.h"

#include <libavutil/avstring.h>

static const SpfContainer containers[] = {
    {.demuxers = "wav,w64,caf",
     .states = SPF_STATES_BYTES,
     .ends_itself = TRUE,
     .has_short_packet = TRUE},
    {.demuxers = "aiff,au", .ends_itself = TRUE, .has_short_packet = TRUE},
    {.demuxers = "nistsphere",
     .states = SPF_STATES_SAMPLES,
     .ends_itself = TRUE,
     .has_short_packet = TRUE},
    {.demuxers = "ircam,shn,sox,voc", .has_short_packet = TRUE},
    {.demuxers = "ape,flac,tta,wv", .states = SPF_STATES_SAMPLES, .ends_itself = TRUE},
    {.demuxers = "mp3", .states = SPF_STATES_FRAMES, .ends_itself = TRUE},
    {.demuxers = "ogg", .states = SPF_STATES_BYTES, .ends_itself = TRUE},
    {.demuxers = "mov", .states = SPF_STATES_INDEX, .ends_itself = TRUE},
    {.demuxers = "asf,avi,flv,matroska", .states = SPF_STATES_BYTES},
    {.demuxers = "aac,ac3,amr,dts,eac3,loas,mlp,truehd", .is_bare = TRUE},
    {.demuxers =
         "avr,dsf,epaf,gsm,iff,ilbc,mpc,mpc8,mpeg,mpegts,mxf,nut,pvf,qcp,rm,sds,tak,wve,xwma"},
};

const SpfContainer *spf_container_find(const char *demuxer)
{
    for (guint i = 0; i < G_N_ELEMENTS(containers); i++)
        if (av_match_list(demuxer, containers[i].demuxers, ',') > 0)
            return &containers[i];
    return NULL;
}
