"""Training and recalibration of models on a labeled corpus."""
