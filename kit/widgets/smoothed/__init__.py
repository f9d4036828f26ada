"""Widgets for smoothed model checking."""
