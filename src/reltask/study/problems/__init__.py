"""One module per kind of problem: settings and seeds in, arrays out."""
