"""`python -m edge.devices.demo FOLDER` writes the demo model's training set."""

import typer

from edge.devices.demo.training_set import write_training_set

typer.run(write_training_set)
