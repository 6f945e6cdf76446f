"""The self-contained HTML pages: the pipeline's report and that of `reltask fit`."""
