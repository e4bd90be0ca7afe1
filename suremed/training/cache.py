"""Encoder features by file, and their cache on disk."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor
from tqdm import tqdm

from suremed.vision.encoder import Encoded

Source = Callable[[Sequence[Path]], Tensor]
"""Gives one row for each image file."""
Features = Callable[[Sequence[Path]], Encoded]
"""The same, on the training device."""

_CHUNK = 8


def cached(source: Source, paths: Sequence[Path], file: Path) -> Source:
    """Run `source` over `paths` into a half-precision array on disk, going on from where it stopped."""
    progress = file.with_suffix(".rows")
    with FileLock(file.with_suffix(".lock")):
        done = int(progress.read_text() or 0) if progress.exists() and file.exists() else 0
        if done < len(paths):
            shape = (len(paths), *source(paths[:1]).shape[1:])
            rows = np.lib.format.open_memmap(file, "r+" if done else "w+", np.float16, shape)
            for start in tqdm(range(done, len(paths), _CHUNK), file.stem, mininterval=2):
                rows[start : start + _CHUNK] = source(paths[start : start + _CHUNK]).cpu().numpy()
                progress.write_text(str(start + _CHUNK))
    stored = np.load(file, mmap_mode="r")
    index = {path: row for row, path in enumerate(paths)}
    return lambda wanted: torch.from_numpy(stored[[index[path] for path in wanted]])
