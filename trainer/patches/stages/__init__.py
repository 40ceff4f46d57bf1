"""Optional stages after the patch model: habitat, sequence and a second look."""
