"""One file or folder for each way to solve a program."""
