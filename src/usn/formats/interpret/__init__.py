"""From the fields of a source to demonstrations: actions, episodes, observations and clocks."""
