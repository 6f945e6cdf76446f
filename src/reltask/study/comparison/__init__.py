"""Sets a results folder against another, or against the published reference.

`published/` is that reference: a results folder with only the means, the verdicts, the sweep's shares and
what they came from. `make docs` writes it.
"""

from pathlib import Path

PUBLISHED = Path(__file__).parent / "published"
