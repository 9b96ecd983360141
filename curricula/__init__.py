"""Teachers that choose which contexts a learner trains on."""
