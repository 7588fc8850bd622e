"""A night: choose days, count, evaluate, commit. A backfill takes the same steps."""
