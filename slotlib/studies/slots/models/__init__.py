"""Slot executors and their parts. Nothing here depends on the lab."""
