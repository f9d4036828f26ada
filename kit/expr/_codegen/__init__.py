"""Turning expressions into machine code, for the simulator and its STL monitor."""
