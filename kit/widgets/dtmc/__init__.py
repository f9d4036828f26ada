"""Widgets for Markov chains and their properties."""
