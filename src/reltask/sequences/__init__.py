"""Chain models that give each word one label per task. Nothing here knows of files or the config."""

from reltask.sequences.cascade import Cascade
from reltask.sequences.labellers import FactorialCRF, JointLabeller, LinearChainCRF
from reltask.sequences.spans import span_f1

__all__ = ["Cascade", "FactorialCRF", "JointLabeller", "LinearChainCRF", "span_f1"]
