"""Running the schemes over batches, files and workers."""
