"""Worlds, their files and their programs. Plain numpy."""
