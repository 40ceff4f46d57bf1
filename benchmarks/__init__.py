"""Speed and accuracy measurements; run each as `python -m benchmarks.NAME`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # its `support` builds their inputs too
