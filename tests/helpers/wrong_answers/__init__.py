"""For each exercise: what to replace in its solution, with what, and words from the reply."""
