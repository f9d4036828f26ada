"""The compiled simulator. It exists for speed: read `ctmc/textbook.py` for the method."""
