"""The looped language model and its parts. Nothing here imports the spine."""
