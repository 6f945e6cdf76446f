"""Published claims, each with a test that follows its wording, and their computed verdicts."""
