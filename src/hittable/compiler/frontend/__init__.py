"""The symbolic interpreter, which runs Python bytecode to emit LLVM IR."""
