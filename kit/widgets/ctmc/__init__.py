"""Widgets for reaction networks."""
