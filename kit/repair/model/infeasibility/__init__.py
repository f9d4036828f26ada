"""Proofs that no repair exists."""
