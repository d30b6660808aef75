"""Language models behind one interface: local ones, and OpenAI-compatible endpoints."""
