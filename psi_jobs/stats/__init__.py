"""The statistics: fitting bins, counting values in them, and judging the counts."""
