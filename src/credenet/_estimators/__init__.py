"""The scikit-learn classes, and the comparison of architectures."""
