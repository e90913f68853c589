"""From a graph to machine code: `plans` prepares it, `kernel` and `emitter` write it for LLVM."""
