"""The little of HiGHS that the methods need."""

import highspy
import numpy as np


def pivot_limit(size: int) -> int:
    """For an LP with so many rows and columns. At tight tolerances the simplex method can cycle for ever."""
    return 1000 + 3 * size


def new_solver() -> highspy.Highs:
    """A silent simplex solver that maximises, with the tightest tolerances it allows."""
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("presolve", "off")
    solver.setOptionValue("primal_feasibility_tolerance", 1e-10)
    solver.setOptionValue("dual_feasibility_tolerance", 1e-10)
    solver.setOptionValue("small_matrix_value", 1e-12)
    solver.changeObjectiveSense(highspy.ObjSense.kMaximize)
    return solver


def add_empty_rows(solver: highspy.Highs, lower: np.ndarray, upper: np.ndarray) -> None:
    nothing = np.zeros(0, np.int32)
    solver.addRows(len(lower), lower, upper, 0, np.zeros(len(lower), np.int32), nothing, np.zeros(0))


def optimum(solver: highspy.Highs) -> tuple[np.ndarray, np.ndarray] | None:
    """The optimal variables and the duals of the rows, or None if there are none."""
    solver.setOptionValue("simplex_iteration_limit", pivot_limit(solver.getNumRow() + solver.getNumCol()))
    solver.run()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    solution = solver.getSolution()
    return np.array(solution.col_value), np.array(solution.row_dual)
