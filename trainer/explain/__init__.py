"""Show what a model looks at, and train the wrong reasons out."""
