"""Linear models with Gaussian noise, whose weights can be integrated out."""
