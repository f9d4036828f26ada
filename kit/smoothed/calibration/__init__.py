"""Calibration: widening any learner's credible intervals where the runs cannot support them."""
