"""The parts of the kit's own Gaussian process: its kernel, hyperparameters and sparse posterior."""
