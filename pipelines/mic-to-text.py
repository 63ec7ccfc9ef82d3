#!/usr/bin/env python3
"""Prints what is said into the microphone, an utterance at a time, until Ctrl-C.

It needs the speechfeat package, torch and transformers. The model is downloaded on first use.
"""

import argparse
import signal
import sys

import speechfeat
import torch
import transformers

# The queue lets the microphone run on while the model is at work, for up to 100 utterances.
QUEUE = "queue max-size-buffers=100 max-size-bytes=0 max-size-time=0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="pulsesrc", help="elements that give the audio")
    parser.add_argument(
        "--endpointer",
        default="",
        help="its properties, as 'min-silence=1'; Whisper takes no max-duration above 30",
    )
    parser.add_argument("--model", default="openai/whisper-tiny", help="a name or a folder")
    parser.add_argument("--language", help="such as en; by default the model guesses")
    arguments = parser.parse_args()

    transformers.logging.set_verbosity_error()
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(arguments.model)
    front_end = f"fbank preset=whisper num-mel-bins={model.config.num_mel_bins} pad-duration=30"
    line = f"{arguments.source} ! endpointer {arguments.endpointer} ! {QUEUE} ! {front_end}"

    with speechfeat.Reader(line) as reader:

        def finish(*_: object) -> None:
            """The first Ctrl-C lets the last utterance through, and the second does not wait."""
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            reader.finish()

        signal.signal(signal.SIGINT, finish)
        print("Listening", file=sys.stderr, flush=True)
        for block in reader:
            features = torch.from_numpy(block.features).T[None].to(model.dtype)
            tokens = model.generate(features, language=arguments.language)
            text = tokenizer.batch_decode(tokens, skip_special_tokens=True)[0].strip()
            start, end = block.attributes["start"], block.attributes["end"]
            print(f"{start:7.2f} {end:7.2f}  {text}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except speechfeat.Error as error:
        sys.exit(f"mic-to-text: {error}")
