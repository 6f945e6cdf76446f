"""The commit that provenance names."""

import json
import shutil
import subprocess
from importlib import metadata

from reltask.study.usage.facts import PACKAGE

# The submitting process looks the commit up once. A node may lack git, or start after the next commit.
COMMIT_VARIABLE = "RELTASK_COMMIT"


def commit() -> str | None:
    """Of the checkout or git URL that reltask runs from; None for a wheel."""
    checkout = PACKAGE.parents[1]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(checkout), "rev-parse", "--verify", "--quiet", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("reltask").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
