"""Widgets for belief networks."""
