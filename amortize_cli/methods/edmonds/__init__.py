"""The best trees: Edmonds' algorithm for one, and Lawler's partition for several."""
