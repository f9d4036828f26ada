"""The graph algorithms and numerical methods that model checking and repair share."""
