"""Reading the numbers of constraints as the exact integers that were meant."""
