goal: Do all of it.
