"""A kit that checks and times the CUDA target on a machine that has a GPU, but no compiler.

`pack` builds it. The other modules travel in it, and need only Python's own library.
"""
