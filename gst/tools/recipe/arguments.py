"""Command lines as Kaldi's scripts take them: `--name value` options, and then the arguments."""

import shlex
import sys
from pathlib import Path

from console import Failure, shown
from tables import read_lines

# From an option's name to its default and its meaning. One without a default, None, takes no value.
Described = dict[str, tuple[str | None, str]]


class Arguments:
    """`usage` names the arguments, with the optional ones in brackets."""

    def __init__(self, script: str, usage: str, options: Described, words: list[str]) -> None:
        self._usage = f"Usage: {script} [OPTION...] {usage}"
        self._options = options
        given, self.rest = self._split(words)
        self._values = {name: default or "" for name, (default, _) in options.items()}
        if "config" in given:
            self._values |= self._read_config(Path(given.pop("config")))
        self._values |= given

        names = usage.split()
        required = [name for name in names if not name.startswith("[")]
        if not len(required) <= len(self.rest) <= len(names) or not all(self.rest):
            raise Failure(f"expected {usage}\n{self._help()}")
        for name, (default, _) in options.items():
            if default in ("true", "false") and self._values[name] not in ("true", "false"):
                raise Failure(f"--{name} must be true or false, not '{self._values[name]}'")

    def _help(self) -> str:
        lines = [self._usage]
        for name, (default, meaning) in self._options.items():
            option = f"--{name}" if default is None else f"--{name} {default or repr('')}"
            lines.append(f"  {option:<36} {meaning}")
        return "\n".join(lines)

    def _split(self, words: list[str]) -> tuple[dict[str, str], list[str]]:
        given, rest = {}, list(words)
        while rest and (rest[0].startswith("--") or rest[0] == "-h"):
            word = rest.pop(0)
            if word in ("--help", "-h"):
                print(self._help())
                sys.exit(0)
            name, has_value, value = word[2:].partition("=")
            name = name.replace("_", "-")
            if name not in self._options and name != "config":
                raise Failure(f"there is no option --{name}\n{self._help()}")
            if name != "config" and self._options[name][0] is None:
                if has_value:
                    raise Failure(f"--{name} takes no value")
                value = "true"
            elif not has_value:
                if not rest:
                    raise Failure(f"--{name} needs a value")
                value = rest.pop(0)
            given[name] = value
        return given, rest

    def _read_config(self, path: Path) -> dict[str, str]:
        """Kaldi runs this file in its shell. It may set variables that are meant for others."""
        values = {}
        for number, line in read_lines(path):
            try:
                words = shlex.split(shown(line), comments=True)
            except ValueError as error:
                raise Failure(f"{path}:{number}: {error}") from None
            for word in words:
                name, is_assignment, value = word.partition("=")
                option = name.replace("_", "-")
                needs_shell = option in self._options and ("$" in value or "`" in value)
                if not (is_assignment and name.isidentifier()) or needs_shell:
                    raise Failure(
                        f"{path}:{number}: --config takes plain name=value lines, not '{word}'"
                    )
                if option in self._options:
                    values[option] = value
        return values

    def text(self, name: str) -> str:
        return self._values[name]

    def flag(self, name: str) -> bool:
        return self._values[name] == "true"

    def number(self, name: str, least: int) -> int:
        text = self._values[name]
        if not (text.isascii() and text.isdigit() and int(text) >= least):
            raise Failure(f"--{name} must be a whole number from {least}, not '{text}'")
        return int(text)


class Folders:
    """The arguments of a script that adds archives to a data directory."""

    USAGE = "DATA-DIR [LOG-DIR [ARCHIVE-DIR]]"

    def __init__(self, arguments: Arguments) -> None:
        given = [Path(word) for word in arguments.rest]
        self.data = given[0]
        self.logs = given[1] if len(given) > 1 else self.data / "log"
        self.archives = (given[2] if len(given) > 2 else self.data / "data").absolute()
        self.name = self.data.name or "."


def require(*paths: Path) -> None:
    for path in paths:
        if not path.is_file():
            raise Failure(f"there is no file '{path}'")
