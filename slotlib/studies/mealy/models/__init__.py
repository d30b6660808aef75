"""The looped transformer, the maze network, and what can be done to their states."""
