"""What the audit tells the user about a file as a whole."""

from usn.audit.faults import count_of
from usn.audit.summing_up import listed

RAW_STATES = (
    "On images or RAM an action often leaves no trace, so these scores are weaker than those on "
    "vectors, and each row is judged alone: a lag, a swap or a gap is not named."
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
HALF_IN_STEP = (
    "Many labels are out of step, by differing amounts, and the audit could not bring them all "
    "back. They were left alone. Check the recorder's timing, or give trusted rows."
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
NOT_BORNE_OUT = (
    "Even where the states point to a label most, it stands on under half of the rows, and that "
    "holds for most rows' labels. So the actions cannot be told from the mistakes, and no label "
    "was changed unasked. Check the proposed rows and pass them as --trusted."
)
NAMED_BY_ASSUMPTION = (
    "The actions were named by assuming that a label is right equally often in every state and for "
    "every action. If that is false, the suggestions may be confidently wrong. Check a few by hand."
)
TAKEN_AT_THEIR_WORD = (
    "Assuming a uniform noise rate gave no reason to overrule the commonest labels. It cannot "
    "when there are two actions, or when each action is always mistaken for the same other one."
)
INCOMPLETE_STATE = (
    "The state may be incomplete, as it is with no velocities or with noisy sensors: the actions "
    "show far better over several steps than over one. So a window of states was read, and a lag "
    "of one row that all labels share would go unnoticed."
)
ONLY_LEAKS = "Every column copies the label, so nothing can check it. The labels were left alone."
RANDOM_ACTOR = (
    "The actor looks random: neither the state nor the previous action predicts its choices. "
    "Right labels will not make this a policy worth cloning."
)
UNEXECUTED = (
    "The last actions of the episodes do not look like the demonstrator's others. They may never "
    "have been executed, so they were left alone."
)
TAUGHT = (
    "By the labels alone the audit got too many trusted rows wrong, so it learned the actions' "
    "effects from the trusted rows instead."
)


def too_few_rows(count: int, fewest: int) -> str:
    return (
        f"The labels hold nothing to learn: an audit needs at least {fewest} rows that it can "
        f"judge, and this file has {count}. They were left alone."
    )


def out_of_step(shift: int, given: int) -> str:
    """`given` is the user's own shift, less their latency."""
    rows, total = count_of(abs(shift), "row"), shift + given
    if not total:
        return "The labels are out of step by just the --shift or --latency that you gave. Drop it."
    latency = f" If actions take that long to act, use --latency {-total}." if total < 0 else ""
    return (
        f"The whole label column is {rows} out of step: each label stands {rows} "
        f"{'after' if shift > 0 else 'before'} the transition that shows it. The file cannot say "
        "whether the cause is the logger, a slow actuator or something missing from the state, so "
        "the labels were left alone. If you know that it is the logger, audit again with "
        f"--shift {total}.{latency}"
    )


def few_columns(count: int, total: int) -> str:
    return f"Only {count:,} of the {total:,} columns go with the labels. The others were not read."


def hard_to_predict(predictability: float, is_poor: bool) -> str:
    then = "No label was changed unasked" if is_poor else "Some wrong labels will have been missed"
    return (
        f"On held-out episodes the model avoids only {max(predictability, 0):.0%} of the errors "
        f"that guessing the commonest action makes. {then}."
    )


def lookalikes(pairs: list[tuple[str, str]]) -> str:
    named = listed([f"'{first}' and '{second}'" for first, second in pairs], most=3)
    subject = f"Actions {named}" if len(pairs) == 1 else f"{len(pairs)} pairs of actions ({named})"
    return (
        f"{subject} cannot be told apart by their effects, so no label was changed from one to the "
        "other, and the noise estimate leaves such mistakes out."
    )


def false_actions(names: list[str]) -> str:
    return (
        f"These labels were taken for mistakes: {_quoted(names)}. Even where the states point to "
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
    return f"Rows with no next state ({count:,} here) were left alone."


def unnamed(names: list[str]) -> str:
    return (
        f"No trusted row shows {_quoted(names)}. If the demonstrator used that, add trusted rows "
        "for it: most labels may be wrong, so they cannot stand in."
    )


def _quoted(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
