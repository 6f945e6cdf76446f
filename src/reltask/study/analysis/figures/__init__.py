"""The figures, each as PNG and PDF."""
