"""What several test files share: independent oracles, random models, and a real JupyterLab."""
