"""Choices that affect only how quickly the solvers work, and never what they answer."""
