"""What each cube's maps are called."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from edge.errors import UserError
from edge.spectral.envi import DATA_SUFFIXES
from edge.spectral.opening import identity


def map_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Each cube once, as first given, with its own name; folders go in front where names clash."""
    first_given: dict[Path, Path] = {}
    for path in paths:
        first_given.setdefault(identity(path), path)
    parts = {path: _parts(path) for path in first_given.values()}
    depth = dict.fromkeys(parts, 1)
    while True:
        names = {path: "_".join(parts[path][-depth[path] :]) for path in parts}
        uses = Counter(name.casefold() for name in names.values())
        clashing = [path for path, name in names.items() if uses[name.casefold()] > 1]
        if not clashing:
            return names
        if all(depth[path] >= len(parts[path]) for path in clashing):
            raise UserError(f"{clashing[0]} and {clashing[1]} would write the same map. Rename one.")
        depth.update({path: depth[path] + 1 for path in clashing})


def _parts(path: Path) -> tuple[str, ...]:
    if path.is_dir():
        return path.resolve().parts[1:]
    has_suffix = path.suffix.lower() in (".hdr", ".npy", *DATA_SUFFIXES)
    return (*path.parent.resolve().parts[1:], path.stem if has_suffix else path.name)
