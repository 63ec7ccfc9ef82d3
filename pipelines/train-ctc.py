#!/usr/bin/env python3
"""Trains a small character CTC model with PyTorch, on features that are augmented on the fly.

Without a corpus it learns the ten recordings of pocketsphinx-testdata by heart.
"""

import argparse
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal

import speechfeat
import torch

SPEECH = Path("/usr/share/pocketsphinx/test/data")
ALPHABET = "_ 'abcdefghijklmnopqrstuvwxyz"  # the first is CTC's blank
FRONT_END = "fbank num-mel-bins=40 ! cmvn mode=utterance norm-vars=true"
STACK = "splice left-context=5 right-context=5 stride=3"
MASKS = "spec-augment freq-width=8 time-share=0.05"
PLAIN = f"{FRONT_END} ! {STACK}"
AUGMENTED = f"tempo-augment ! {FRONT_END} ! {MASKS} ! {STACK}"
Backend = Literal["cpu", "cuda"]


class Model(torch.nn.Module):
    def __init__(self, dim: int, width: int = 128, depth: int = 4) -> None:
        super().__init__()
        self.first = torch.nn.Linear(dim, width)
        self.layers = torch.nn.ModuleList(
            torch.nn.Conv1d(width, width, 5, padding="same") for _ in range(depth)
        )
        self.norm = torch.nn.LayerNorm(width, elementwise_affine=False)
        self.last = torch.nn.Linear(width, len(ALPHABET))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = self.first(features)
        for layer in self.layers:
            hidden = hidden + layer(self.norm(hidden).mT).mT.relu()
        return self.last(self.norm(hidden)).log_softmax(-1)


def demo_corpus() -> speechfeat.Corpus:
    return speechfeat.Corpus(
        {"key": key, "audio": path.with_name(f"{key}.wav"), "text": words.strip()}
        for path in sorted(SPEECH.glob("*/*transcription"))
        for words, key in re.findall(r"<s>(.*)</s> \((.*)\)", path.read_text())
    )


def spell(text: str) -> list[int]:
    return [ALPHABET.index(c) for c in text.lower() if c in ALPHABET[1:]]


def train(
    corpus: speechfeat.Corpus, line: str, epochs: int, backend: Backend = "cpu", seed: int = 0
) -> Iterator[tuple[Model, float, speechfeat.LoaderStats]]:
    """Yields after each epoch the model, its loss for a character, and the loader's statistics."""
    loader = speechfeat.torch.Loader(corpus, line, max_frames=1200, shuffle=True, backend=backend)
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # threads that wait for each other only slow so small a model
    model = Model(speechfeat.Pipeline(line)(torch.rand(16000), 16000).shape[1]).to(backend)
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)

    for _ in range(epochs):
        total = 0.0
        for batch in loader:
            labels = [spell(text) for text in batch["texts"]]
            loss = torch.nn.functional.ctc_loss(
                model(batch["features"]).transpose(0, 1),
                torch.tensor([label for some in labels for label in some], device=backend),
                batch["lengths"],
                torch.tensor([len(some) for some in labels]),
                zero_infinity=True,
            )
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            total += loss.item() * len(labels)
        yield model, total / loader.stats.utterances, loader.stats


def edit_distance(heard: list[int], said: list[int]) -> int:
    costs = list(range(len(said) + 1))
    for row, label in enumerate(heard, 1):
        above, costs = costs, [row]
        for column, wanted in enumerate(said):
            costs.append(
                min(above[column] + (label != wanted), above[column + 1] + 1, costs[-1] + 1)
            )
    return costs[-1]


def error_rate(model: Model, corpus: speechfeat.Corpus, line: str) -> float:
    """The share of characters that are wrong, with the line's augmenters left out."""
    plain = "!".join(part for part in line.split("!") if not part.split()[0].endswith("-augment"))
    errors = characters = 0
    for batch in speechfeat.torch.Loader(corpus, plain, max_utterances=1):
        best = model(batch["features"].to(model.last.weight.device))[0].argmax(-1).tolist()
        said = spell(batch["texts"][0])
        errors += edit_distance([label for label, _ in groupby(best) if label], said)
        characters += len(said)
    return errors / max(characters, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="a corpus with transcripts, in any format")
    parser.add_argument("--epochs", type=int, default=60)
    lines = parser.add_mutually_exclusive_group()
    lines.add_argument("--no-augment", action="store_true")
    lines.add_argument("--line", default=AUGMENTED, help="the features, with any augmenters")
    parser.add_argument("--test", help="a held-out corpus, for the character error rate")
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    if not arguments.data and not SPEECH.is_dir():
        parser.error("give a corpus, or install pocketsphinx-testdata")

    line = PLAIN if arguments.no_augment else arguments.line
    corpus = speechfeat.Corpus(arguments.data) if arguments.data else demo_corpus()
    held_out = speechfeat.Corpus(arguments.test) if arguments.test else None
    for name, each in [(arguments.data, corpus), (arguments.test, held_out)]:
        if each is not None and "text" not in each.fields:
            parser.error(f"{name} has no transcripts")
    epochs = train(corpus, line, arguments.epochs, arguments.backend)
    for epoch, (model, loss, stats) in enumerate(epochs):
        print(
            f"epoch {epoch}: loss {loss:.3f}, padding {stats.padding_share:.0%}, "
            f"waited {stats.wait_seconds * 1000:.1f} ms"
        )
        if held_out is not None and epoch + 1 == arguments.epochs:
            print(f"character error rate: {error_rate(model, held_out, line):.1%}")


if __name__ == "__main__":
    try:
        main()
    except speechfeat.Error as error:
        raise SystemExit(f"train-ctc.py: {error}") from None
