"""The review site. It reads history, and never the warehouse."""
