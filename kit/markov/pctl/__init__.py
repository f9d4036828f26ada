"""PCTL and its continuous-time form, CSL: the formulas, their grammar, and checking them."""
