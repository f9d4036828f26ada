"""Widgets for model repair and data repair."""
