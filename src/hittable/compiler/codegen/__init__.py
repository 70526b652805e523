"""Symbolic values, and the LLVM IR that operations on them emit."""
