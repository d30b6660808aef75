"""How each kind of model is trained, a round at a time."""
