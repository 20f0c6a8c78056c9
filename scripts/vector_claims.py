"""The paper's claims, as they are tested on the control tasks."""

from itertools import pairwise

from scripts.claims import Claim, beats

RATES = [0.05, 0.25, 0.45, 0.65, 0.85]
ERRORS = ["ece", "ace", "tace", "sce", "rmsce"]


def keeps_up(text: str, method: str, noise: str, rate: float) -> Claim:
    where = {"task": "lunarlander_dqn", "method": method, "noise": noise}
    return Claim(text, where, {"rate": rate}, {"rate": 0.05}, comparable=True)


BC_CLAIMS = [
    beats(
        f"USN (λ = {weight}) beats {name} on {task}, {kind} noise",
        method,
        rival,
        task=task,
        noise=noise,
        rate=RATES,
    )
    for weight, method in [(0.01, "bc_usn_paper"), (1, "bc_usn")]
    for task in ("acrobot", "lunarlander")
    for kind, noise in [
        ("state-independent", ["symmetric", "pairflip"]),
        ("state-dependent", "state_dependent"),
    ]
    for name, rival in [("BC", "bc"), ("GCE", "bc_gce")]
]

SETTINGS = {
    "symmetric": {"task": "lunarlander_dqn", "noise": "symmetric", "rate": RATES},
    "pairflip": {"task": "lunarlander_dqn", "noise": "pairflip", "rate": RATES},
    "state-dependent": {"task": "lunarlander_dqn", "noise": "state_dependent", "rate": RATES},
    "state-dependent, PPO expert": {
        "task": "lunarlander",
        "noise": "state_dependent",
        "rate": RATES,
    },
    "state-dependent 0.45": {"task": "lunarlander_dqn", "noise": "state_dependent", "rate": 0.45},
}
EVERY_KIND = {"task": "lunarlander_dqn", "rate": RATES}

OFFLINE_CLAIMS = [
    *(
        beats(f"BCQ-USN beats {name} ({setting})", "bcq_usn", rival, **where)
        for name, rival in [("BCQ", "bcq"), ("BCQ-GCE", "bcq_gce")]
        for setting, where in SETTINGS.items()
    ),
    beats("BCQ-USN-PC is comparable to BCQ-USN", "bcq_usn_pc", "bcq_usn", True, **EVERY_KIND),
    keeps_up("BCQ is as good at symmetric 0.45 as at 0.05", "bcq", "symmetric", 0.45),
    keeps_up("BCQ is as good at pairflip 0.45 as at 0.05", "bcq", "pairflip", 0.45),
    keeps_up("BCQ-USN is as good at symmetric 0.65 as at 0.05", "bcq_usn", "symmetric", 0.65),
    keeps_up("BCQ-USN is as good at pairflip 0.65 as at 0.05", "bcq_usn", "pairflip", 0.65),
    keeps_up(
        "BCQ-USN is as good at state-dependent 0.65 as at 0.05", "bcq_usn", "state_dependent", 0.65
    ),
    beats("BCQ-USN beats UWAC †", "bcq_usn", "uwac", **SETTINGS["state-dependent 0.45"]),
    beats(
        "BCQ-USN beats its MC-dropout variant †",
        "bcq_usn",
        "bcq_usn_mc_dropout",
        **SETTINGS["state-dependent 0.45"],
    ),
    beats("CQL-USN beats CQL †", "cql_usn", "cql", **EVERY_KIND),
    beats("CQL-USN beats CQL-GCE †", "cql_usn", "cql_gce", **EVERY_KIND),
]


def variants(prefix: str, suffix: str = "") -> list[str]:
    return [f"{prefix}_{error}{suffix}" for error in ERRORS] + [f"bcq_usn{suffix}"]


ABLATION_CLAIMS = [
    beats("The thresholds τ_u beat BCQ-GCE at λ = 0.01", variants("select"), "bcq_gce"),
    beats("The thresholds τ_u beat BCQ-GCE at λ = 1", variants("select", "_w1"), "bcq_gce"),
    beats("λ = 1 beats λ = 0.01 across thresholds", variants("select", "_w1"), variants("select")),
    *(
        beats(f"λ = {weight} beats BCQ-GCE", method, "bcq_gce")
        for weight, method in [(0.01, "bcq_usn"), (0.1, "weight_tenth"), (1, "bcq_usn_w1")]
    ),
    beats(
        "Calibration errors other than ECE, as BCQ's τ, beat BCQ-GCE",
        [*variants("tau")[1:-1], "tau_max_ce"],
        "bcq_gce",
    ),
    beats(
        "The other smoothing rates beat ECE and TACE",
        ["alpha_ace", "alpha_sce", "alpha_rmsce", "bcq_usn"],
        ["alpha_ece", "alpha_tace"],
    ),
]

RIVALS = {
    "GAIL": "gail",
    "RIL": "ril",
    "RIL_CO": "ril_co",
    "SAIL": ["sail_hard", "sail_soft"],
    "GAIL-GCE": "gail_gce",
}
CONTROLS = {"RIL": "ril_gce", "RIL_CO": "ril_co_gce", "SAIL": ["sail_hard_gce", "sail_soft_gce"]}
ONLINE_TASKS = {
    "lunarlander": "LunarLander",
    "acrobot": "Acrobot",
    "lunarlander_one_episode": "one episode",
}
# Table 4 orders them GAIL-USN, RIL_CO, RIL, GAIL, SAIL, with GAIL-USN level with clean-label GAIL.
ONLINE_CLAIMS = [
    *(
        beats(f"GAIL-USN beats {name} ({setting})", "gail_usn", rival, task=task, rate=0.3)
        for name, rival in RIVALS.items()
        for task, setting in ONLINE_TASKS.items()
    ),
    *(
        beats(
            f"GAIL-USN beats {name} from a GCE clone ({ONLINE_TASKS[task]})",
            "gail_usn",
            control,
            task=task,
            rate=0.3,
        )
        for name, control in CONTROLS.items()
        for task in ("lunarlander", "lunarlander_one_episode")
    ),
    *(
        beats(f"{a} beats {b} ({setting})", RIVALS[a], RIVALS[b], task=task, rate=0.3)
        for a, b in pairwise(["RIL_CO", "RIL", "GAIL", "SAIL"])
        for task, setting in ONLINE_TASKS.items()
    ),
    *(
        Claim(
            f"GAIL-USN is comparable to GAIL on clean labels ({ONLINE_TASKS[task]})",
            {"task": task},
            {"method": "gail_usn", "rate": 0.3},
            {"method": "gail", "rate": 0},
            comparable=True,
        )
        for task in ("lunarlander", "acrobot")
    ),
]
