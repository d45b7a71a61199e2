"""Small things that know nothing of PCA."""
