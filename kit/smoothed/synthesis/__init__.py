"""Using a surface: error certificates, active sampling, safe regions and parameter repair."""
