# Snakemake applies this profile by itself. docs/pipeline.md gives the reasons in full.

# An experiment that fails, say for want of its corpus, does not stop the others.
keep-going: true
rerun-incomplete: true
# The workflow holds a lock of its own, which the operating system releases when a run is killed.
nolock: true
# Jobs are alike, so solving a linear program for their order gains nothing.
scheduler: greedy
