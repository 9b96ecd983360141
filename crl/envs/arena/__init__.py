"""A robot on a floor among objects, simulated by `mujoco.batch`. What stands where is data: a `Layout`."""
