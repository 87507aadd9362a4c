"""Turning a source into the notebook that goes out, and into the key."""
