"""Inference for tasks whose weights lie near shared experts: the hierarchical and the adaptive classifier."""
