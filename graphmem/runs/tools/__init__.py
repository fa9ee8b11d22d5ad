"""What tools' calls and results mean: the files that they change, the facts that they state, the tests that ran."""
