"""The compiled online monitor, which exists for speed: `stl/online_monitor.py` is its front."""
