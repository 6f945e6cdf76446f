"""How a row's logits give its label. No other part of the model knows that labels are classes.

A likelihood has two halves. `softmax.Softmax` serves the regressions, the trees and the predictions, which
get it from `TaskRows.likelihood`. `softmax_sites` is compiled, and serves expectation propagation through
`cavities` and `update_sites`.
"""
