"""Model parts and data that several studies need."""
