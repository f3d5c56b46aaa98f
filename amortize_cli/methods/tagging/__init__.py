"""The best tags: Viterbi for neighbours, and prices and a sweep for the longer rules."""
