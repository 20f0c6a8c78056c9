"""Section 3.2 and appendix C: what a model's loss and uncertainty say about its data."""
