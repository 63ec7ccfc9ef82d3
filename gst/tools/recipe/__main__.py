"""Stands in for the scripts that make features in a Kaldi recipe."""

import importlib
import signal
import sys

import console
from console import Failure

# Each module has run(script, words). Only the one that is needed is imported, for a quick start.
SCRIPTS = {
    "make_fbank.sh": "features",
    "make_mfcc.sh": "features",
    "make_plp.sh": "features",
    "make_fbank_pitch.sh": "features",
    "make_mfcc_pitch.sh": "features",
    "make_plp_pitch.sh": "features",
    "compute_cmvn_stats.sh": "cmvn",
    "compute_vad_decision.sh": "vad",
    "perturb_data_dir_speed_3way.sh": "perturb",
    "speed-perturb": "speedperturb",
}
MODULES = SCRIPTS | {"job": "jobs"}  # which is what --cmd starts

USAGE = """Usage: speechfeat-recipe SCRIPT [OPTION...] ARGUMENT...
Does the work of a script of Kaldi's, with its options, arguments and files.
SCRIPT --help lists those. SCRIPT is one of:
""" + "".join(f"  {script}\n" for script in SCRIPTS)


def main(words: list[str]) -> int:
    if words in (["--help"], ["-h"]):
        print(USAGE, end="")
        return 0
    script = words[0].rpartition("/")[2] if words else ""
    if script not in MODULES:
        complaint = f"there is no stand-in for '{script}'\n" if script else ""
        print(complaint + USAGE, end="", file=sys.stderr)
        return 1

    console.start(script)
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        importlib.import_module(MODULES[script]).run(script, words[1:])
    except Failure as failure:
        console.complain(f"error: {failure}")
        return 1
    except OSError as error:
        place = f"'{error.filename}': " if error.filename else ""
        console.complain(f"error: {place}{error.strerror or error}")
        return 1
    except KeyboardInterrupt:
        console.complain("interrupted")
        return 130
    return 0


sys.exit(main(sys.argv[1:]))
