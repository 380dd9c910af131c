"""Gaussian mixture models with diagonal covariances: Baum-Welch statistics and EM training."""
