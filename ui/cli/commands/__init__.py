"""One module per group of commands; each has `register(commands)` and imports lazily."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
