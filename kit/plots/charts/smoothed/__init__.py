"""Charts of satisfaction functions, and of the counts that they are learned from."""
