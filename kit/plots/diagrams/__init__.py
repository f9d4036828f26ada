"""Pictures made of boxes and arrows."""
