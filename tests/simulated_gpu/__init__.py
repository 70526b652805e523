"""A stand-in for NVIDIA's driver and one GPU, so that the GPU's own code runs where there is none.

It runs the optimised LLVM text from which the PTX is written. A block's threads take turns between barriers, in a
shuffled order. Every load and store is checked for bounds, alignment and races, and new memory is full of rubbish.
"""
