/* What the readers refuse. docs/corpora.md and docs/lists.md state these. */
#pragma once

#define SPF_MAX_LINE_BYTES (64 << 20) /* a line of spk2utt may list a million utterances */
#define SPF_MAX_LOCATION_BYTES 65536
#define SPF_MAX_KEY_BYTES 1024
#define SPF_MAX_COLUMNS 65536
#define SPF_MAX_CHANNELS 1024
#define SPF_MAX_RATE 3072000

/* Of a list that is held whole, and of one that is read in blocks, after any gzip. */
#define SPF_MAX_TEXT_BYTES ((guint64)4 << 30)
#define SPF_MAX_STREAM_BYTES ((guint64)64 << 30)
/* Beyond its first bytes, a list may unpack to at most this many times its size. */
#define SPF_FREE_GZIP_BYTES (128 << 20)
#define SPF_MAX_GZIP_RATIO 500
#define SPF_MAX_FIELDS 256 /* different names in one corpus */
#define SPF_MAX_SECONDS 1e8
#define SPF_MAX_JSON_DEPTH 64
#define SPF_MAX_JSON_VALUES 1000000   /* in one record */
#define SPF_MAX_KEYLESS_RECORDS 10000 /* that are so bad that they name no utterance */
#define SPF_MAX_TITLE_LINES 20        /* within which a header or a first record must come */
#define SPF_MAX_TRANSFORMS 8
#define SPF_MIN_SPEED 0.1 /* that a list may ask for */
#define SPF_MAX_SPEED 10
#define SPF_MAX_SHARDS 1000000
#define SPF_MAX_PATTERN_PATHS 1000000
#define SPF_MAX_MEMBER_TEXT_BYTES (1 << 20)
#define SPF_MAX_TAR_INDEX_BYTES (1 << 30)
