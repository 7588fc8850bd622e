"""The values that the other packages pass to each other. docs/glossary.md explains their names."""
