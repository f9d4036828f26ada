"""Data repair: the fewest traces to drop. Start at `repair.py`."""
