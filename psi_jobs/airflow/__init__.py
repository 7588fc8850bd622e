"""The only part of psi-jobs that the DAG files import."""
