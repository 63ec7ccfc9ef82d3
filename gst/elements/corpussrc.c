/* corpussrc reads a corpus and sends it as utterances.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! fbank ! arkwriter location=feats.ark
 *
 * It posts progress messages with the codes "format", "durations", "corpus" and "resume", and a
 * warning for each utterance that it skips. */
#include "gst/base/source.h"

G_DECLARE_FINAL_TYPE(GstCorpusSrc, spf_corpus_src, SPF, CORPUS_SRC, SpfSource)
struct _GstCorpusSrc {
    SpfSource parent;
};
G_DEFINE_FINAL_TYPE(GstCorpusSrc, spf_corpus_src, SPF_TYPE_SOURCE)

static void spf_corpus_src_init(GstCorpusSrc *self)
{
}

static void spf_corpus_src_class_init(GstCorpusSrcClass *class)
{
    spf_properties_install(class, &spf_audio_corpus_options);
    spf_add_pad_template(class, GST_PAD_SRC, SPF_AUDIO_CAPS("{ S16LE, F32LE, S24LE, S32LE }"));
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "Corpus source", "Source/File/Audio",
        "Reads the audio of a speech corpus, one utterance at a time", SPF_AUTHORS);
}
