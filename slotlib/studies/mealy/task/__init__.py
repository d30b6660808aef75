"""Mealy machines and mazes, with their exact solutions."""
