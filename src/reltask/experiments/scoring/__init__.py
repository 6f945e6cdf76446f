"""One module per way of fitting and scoring a method; a kind of problem names its own."""
