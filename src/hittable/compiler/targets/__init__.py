"""LLVM IR into machine code or PTX, and the disk cache."""
