"""What the audit tells the user about a file as a whole."""

FRAMES = (
    "On images an action often leaves no visible trace, so these scores are weaker than those on "
    "vectors, and a label column that is out of step goes unnoticed."
)
NO_NEXT_STATES = (
    "There are no next states, so each label was judged by its state alone. This is weaker: "
    "a choice that is unusual but real looks the same as a wrong label."
)
NOTHING_TO_LEARN = (
    "The labels hold nothing to learn: on held-out rows, the recordings predict them no better "
    "than chance. They were left alone. Check that the action column is the right one and that "
    "there are enough rows, or give trusted rows."
)
NO_EFFECTS = (
    "The actions cannot be told apart by their effects, so the labels were left alone. If the rows "
    "are not consecutive steps, import them with --unordered to judge them by the state alone."
)
BLOCKS = (
    "There are too few episodes of similar length to fold by episode, so the folds are "
    "contiguous blocks of rows."
)
NEAR_ONE_HALF = (
    "The estimated noise is near one half. Past that, the labels alone cannot say which effect "
    "has which name, and the estimate would be too low. Check the proposed rows and pass them "
    "as --trusted, or give a simulator with --probe."
)
NAMED_BY_ASSUMPTION = (
    "The actions were named by assuming that a label is right equally often in every state and for "
    "every action. If that is false, the suggestions may be confidently wrong. Check a few by hand."
)
TAKEN_AT_THEIR_WORD = (
    "Assuming a uniform noise rate gave no reason to overrule the commonest labels. It cannot "
    "when there are two actions, or when each action is always mistaken for the same other one."
)


def too_few_rows(count: int, fewest: int) -> str:
    return (
        f"The labels hold nothing to learn: an audit needs at least {fewest} rows, and this file "
        f"has {count}. They were left alone."
    )


def out_of_step(shift: int) -> str:
    rows = f"{abs(shift)} row{'' if abs(shift) == 1 else 's'}"
    stands, cure = ("after", "up") if shift > 0 else ("before", "down")
    return (
        f"The whole label column is {rows} out of step: each label stands {rows} {stands} the "
        f"transition that it describes. The labels were left alone. Shift the column {cure} by "
        f"{rows} and audit again."
    )


def lookalikes(first: str, second: str) -> str:
    return (
        f"Actions '{first}' and '{second}' cannot be told apart by their effects, so no label "
        "was changed from one to the other, and the noise estimate leaves such mistakes out."
    )


def false_actions(names: list[str]) -> str:
    return (
        f"These labels were taken for mistakes: {_listed(names)}. Even where the images point to "
        "one most, it stands on under half of the rows. If the demonstrator did use it, give "
        "trusted rows."
    )


def lagging(chance: float) -> str:
    return (
        f"Labels lag behind changes of action: about {chance:.0%} of the time, a label merely "
        "repeats the one before. Check the timing of the recorder."
    )


def some_without_next_states(count: int) -> str:
    return (
        f"Rows with no next state ({count:,} here) were judged by the state alone, which is weaker."
    )


def some_left_alone(count: int) -> str:
    return f"Rows with no next frame ({count:,} here) were left alone."


def trusted_disagree(wrong: int, total: int) -> str:
    return f"The recorded label is wrong in {wrong:,} of the {total:,} trusted rows."


def unnamed(names: list[str]) -> str:
    return (
        f"No trusted row shows {_listed(names)}. If the demonstrator used that, add trusted rows "
        "for it: most labels may be wrong, so they cannot stand in."
    )


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
