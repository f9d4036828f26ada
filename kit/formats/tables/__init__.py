"""Traces, cases, signals and counts in the tables that spreadsheets save."""
