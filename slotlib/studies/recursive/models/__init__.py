"""Folded decoders, their losses and their engine. Nothing here needs the spine."""
