// Gives the precompiled header of the examples a target to belong to.
