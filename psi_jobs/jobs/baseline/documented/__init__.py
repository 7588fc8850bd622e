"""A baseline that is only a file of bins and their counts. docs/documented-baselines.md has it."""
