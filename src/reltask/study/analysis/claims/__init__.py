"""Published claims, each with a test that was fixed beforehand, and their computed verdicts."""
