"""Running the engine over files: parts, workers, checkpoints and `report.json`."""
