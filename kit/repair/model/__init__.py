"""Model repair: the cheapest change to a chain's probabilities. Start at `repair.py`."""
