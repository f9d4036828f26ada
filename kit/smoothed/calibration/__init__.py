"""Widening any learner's intervals where the runs cannot support them."""
