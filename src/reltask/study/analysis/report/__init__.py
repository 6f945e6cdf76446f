"""results/report.html."""
