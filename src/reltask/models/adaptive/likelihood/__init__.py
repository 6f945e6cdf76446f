"""How a row's logits give its label.

| Labels  | For regressions, trees and predictions | Compiled, for expectation propagation |
|---------|----------------------------------------|---------------------------------------|
| Classes | `softmax.Softmax`                      | `softmax_sites`                       |
| Numbers | `student.StudentT`, with its `scale`   | `student_sites`                       |

The first half comes from `TaskRows.likelihood`. The pool reaches the second through `sites`. A number has one
"logit", which is its centre on the model's scale. The pool also has a few priors and budgets of its own for
numbers, chosen by `WeightLayout.is_numeric`.
"""

from reltask.models.adaptive.likelihood.softmax import Softmax
from reltask.models.adaptive.likelihood.student import StudentT

Likelihood = Softmax | StudentT
