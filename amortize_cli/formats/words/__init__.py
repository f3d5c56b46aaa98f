"""From the scores of a tagger or parser to a corpus, and from its answers to text."""
