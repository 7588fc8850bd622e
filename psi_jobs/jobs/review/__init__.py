"""Look back at history: the pack, explain, verify, replay, status and acknowledgements."""
