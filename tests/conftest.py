import os

from hypothesis import settings

# Set before numpy loads: threads only slow these small problems down when tests run side by side.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import onnxruntime before reltask does

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
from browser import browser, visit  # noqa: E402, F401
from toy_sentences import toy_corpus  # noqa: E402, F401
