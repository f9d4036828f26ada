"""Parameter sweeps: choosing points, and simulating at each, here or on a cluster."""
