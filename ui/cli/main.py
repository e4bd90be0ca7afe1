"""Entry point: results go to stdout, everything else to stderr, and bad input exits 2."""

import argparse
import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib.metadata import version

from suremed.domain.errors import SuremedError
from ui.cli import commands

_EXTRAS = {"accelerate": "train", "psutil": "train", "sklearn": "train"}
"""The optional packages, by the name that is imported, and the extra that installs each."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="suremed",
        description="Draft and review chest X-ray reports. Research software, not for diagnosis.",
    )
    parser.add_argument("--version", action="version", version=f"suremed {version('suremed')}")
    subcommands = commands.Commands(parser, "COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(subcommands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # importing torch makes millions of objects, none of them garbage
    atexit.register(gc.freeze)  # nor need Python search them at exit, which takes half a second
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's code page cannot hold every name, nor τ
    args = build_parser().parse_args(argv)
    try:
        return args.run(args) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SuremedError, OSError) as error:
        commands.tell(f"suremed: {error}")
        return 2
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get((error.name or "").partition(".")[0])):
            raise
        commands.tell(f"suremed: this needs more packages. In a clone, run pip install '.[{extra}]'")
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
