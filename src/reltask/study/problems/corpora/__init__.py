"""The public corpora: what each holds, and how it gets here."""
