"""Exact answers about a reaction network, from a list of the states that it can reach."""
