"""Writing a client's handlers as Summoner's DNA, and building them again from it."""
