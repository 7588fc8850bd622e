"""Start a project, and try its configuration."""
