"""The two models that can be certified, and the baselines. Plain torch."""
