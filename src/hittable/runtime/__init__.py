"""Where stages run: the processor, or a GPU."""
