"""What compiled code uses beyond plain Python: SIMD lanes, memory, maths and GPU thread blocks."""
