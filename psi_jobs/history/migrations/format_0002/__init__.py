"""The parts of the migration to format 0002."""
