"""From a file or a frame to named columns of cells."""
