"""The human-scale heights, in metres, by which the ground is told from buildings."""

#: A kerb or a stair is no higher than this.
STEP_HEIGHT = 0.3
#: Nothing that is lower than a door is a building.
DOOR_HEIGHT = 2.0
#: One tall storey.
STOREY_HEIGHT = 4.5
#: Bases that differ by less than this are at one level.
SAME_LEVEL = 0.05
