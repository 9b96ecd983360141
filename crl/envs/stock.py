"""What Safety-Gymnasium's tasks share, whether they run on our engines or in the real package."""

from crl.core.criteria import Total
from crl.core.problem import AtMost, Problem

STOCK_PROBLEM = Problem(Total(), [AtMost("cost", 25)])
