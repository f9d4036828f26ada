"""Turning expressions into machine code. It exists for speed: `code_generation.py` is its front."""
