"""Local searches for a cheap repair. None of them can prove that there is no repair."""
