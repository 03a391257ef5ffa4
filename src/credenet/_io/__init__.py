"""From files to frames and back. Nothing here knows of a model."""
