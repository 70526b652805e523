"""Python methods to native code: bytecode in, masked SIMD instructions out."""
