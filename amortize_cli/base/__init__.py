"""What any program needs: errors, files, the console, the clock and compiled loops."""
