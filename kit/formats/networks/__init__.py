"""Belief networks in files: BIF, XMLBIF, Hugin's NET and GeNIe's XDSL."""
