"""One weighted row over groups: the 0-1 and the multiple-choice knapsack."""
