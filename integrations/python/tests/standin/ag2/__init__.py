"""A stand-in for the few parts of AG2 that the package touches, written for these tests. It is not AG2."""
