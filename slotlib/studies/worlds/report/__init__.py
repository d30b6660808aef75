"""Tables, figures and published figures, for the chapter."""
