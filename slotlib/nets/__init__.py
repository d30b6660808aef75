"""Transformer parts and text data, for the studies of language models."""
