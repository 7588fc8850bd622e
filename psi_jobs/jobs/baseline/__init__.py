"""Plan a model's baseline, fit it, and keep its versions."""
