"""How the kernels of `base/jit.py` become machine code, which is kept on disk."""
