#include "gst/engine/writersettings.h"

static const SpfChoices finishes = SPF_CHOICES(
    "SpfFinish", {SPF_FINISH_AUTO, "At EOS, if the input is complete as far as is known", "auto"},
    {SPF_FINISH_EOS, "At EOS, even an early one, unless something upstream has failed", "eos"},
    {SPF_FINISH_SIGNAL, "Only when the application emits the signal finish", "signal"});

#define SPF_SETTINGS SpfWriterSettings
const SpfOption spf_writer_options[] = {
    {SPF_STRING("scp", ledger.sides[SPF_SIDE_SCP]), "File to list where each key's matrix is",
     .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_STRING("utt2num-frames", ledger.sides[SPF_SIDE_UTT2NUM_FRAMES]),
     "File to list each key's number of frames", .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_STRING("utt2dur", ledger.sides[SPF_SIDE_UTT2DUR]),
     "File to list each key's seconds of audio", .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_STRING("utt2spk", ledger.sides[SPF_SIDE_UTT2SPK]), "File to list each key's speaker",
     .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_STRING("segments", ledger.sides[SPF_SIDE_SEGMENTS]),
     "File to list where endpointer has found each key: its recording, start and end",
     .free_on_resume = TRUE, .added_later = TRUE, .unrecorded_default = TRUE,
     .file = SPF_WRITES_TABLE},
    {SPF_STRING("manifest", ledger.sides[SPF_SIDE_MANIFEST]),
     "JSON file for the settings, the counts and the skipped keys", .free_on_resume = TRUE,
     .file = SPF_WRITES_FILE},
    {SPF_STRING("cuts", ledger.sides[SPF_SIDE_CUTS]),
     "lhotse cut manifest to describe the output in: .jsonl or .jsonl.gz", .free_on_resume = TRUE,
     .added_later = TRUE, .file = SPF_WRITES_FILE},
    {SPF_STRING("keep-journal", ledger.sides[SPF_SIDE_JOURNAL]),
     "File for the journal of the finished run, from which shards are merged",
     .free_on_resume = TRUE, .unrecorded = TRUE, .added_later = TRUE, .file = SPF_WRITES_FILE},
    {SPF_STRING("key", key), "Key of input that has none; by default the file's name, or 'stream'",
     .free_on_resume = TRUE},
    {SPF_BOOL("resume", ledger.resume, FALSE), "Go on from where an unfinished corpus run stopped",
     .free_on_resume = TRUE, .unrecorded = TRUE},
    {SPF_DOUBLE("sync-interval", ledger.sync_interval, 30, 0, 1e6),
     "Seconds of a corpus run's work that a power cut may cost", .free_on_resume = TRUE},
    {SPF_ENUM("finish", finish, SPF_FINISH_AUTO), "When the output counts as complete",
     .choices = &finishes, .free_on_resume = TRUE},
    {0},
};
