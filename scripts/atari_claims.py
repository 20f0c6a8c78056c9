"""The paper's claims on Atari, from its sections 5.3 and 5.4 and appendices D to F."""

from dataclasses import replace

from scripts.claims import Claim, Fails, Gains, beats
from scripts.vector_claims import RIVALS

GAMES = {
    "Assault": "assault_ram",
    "Alien": "alien_ram",
    "AirRaid": "air_raid_ram",
    "NameThisGame": "name_this_game_ram",
    "Q*bert": "qbert_ram",
    "Seaquest": "seaquest_ram",
    "Hero": "hero_ram",
}
OFFLINE_GAMES, ONLINE_GAMES = list(GAMES)[:4], list(GAMES)[4:]
METHODS = RIVALS | {
    "BCQ": "bcq",
    "BCQ-GCE": "bcq_gce",
    "BCQ-USN": "bcq_usn",
    "BCQ-USN with MC dropout": "bcq_usn_mc_dropout",
    "UWAC": "uwac",
    "CQL": "cql",
    "CQL-GCE": "cql_gce",
    "CQL-USN": "cql_usn",
    "GAIL-USN": "gail_usn",
}
NOISE = {"noise": "state_dependent", "rate": 0.45}
# Which method beats which in Table 1, and on which games.
WINS = [
    ("BCQ-USN", "BCQ", OFFLINE_GAMES),
    ("BCQ-USN", "BCQ-GCE", OFFLINE_GAMES),
    ("UWAC", "BCQ-GCE", ["Assault", "AirRaid"]),
    ("BCQ-GCE", "UWAC", ["Alien", "NameThisGame"]),
    ("BCQ-USN with MC dropout", "BCQ-GCE", ["Assault", "AirRaid"]),
    ("BCQ-USN with MC dropout", "UWAC", ["Assault", "Alien"]),
]
TABLE_1 = {"task": [GAMES[game] for game in OFFLINE_GAMES], **NOISE}


def _beats(first: str, second: str, setting: str, **where: object) -> Claim:
    return beats(f"{first} beats {second} ({setting})", METHODS[first], METHODS[second], **where)


def _episode(game: str, method: str | None = None) -> dict[str, object]:
    chosen = {"method": METHODS[method]} if method else {}
    return {"task": f"{GAMES[game]}_episode", "rate": 0.3, **chosen}


OFFLINE = [
    Gains(
        "BCQ-USN beats BCQ-GCE by 14% (four games)",
        TABLE_1,
        {"method": "bcq_usn"},
        {"method": "bcq_gce"},
        percent=14,
    ),
    replace(
        _beats("BCQ-USN", "BCQ-USN with MC dropout", "four games", **TABLE_1),
        score="normalised_return",
    ),
    *(
        _beats(first, second, game, task=GAMES[game], **NOISE)
        for first, second, games in WINS
        for game in games
    ),
    *(
        _beats(
            "BCQ-USN",
            rival,
            "NameThisGame, 0.45 to 0.85",
            task=GAMES["NameThisGame"],
            rate=[0.45, 0.65, 0.85],
        )
        for rival in ("BCQ", "BCQ-GCE")
    ),
    *(
        _beats(
            "CQL-USN", rival, f"Q*bert, {noise} {rate}", task="qbert_ram", noise=noise, rate=rate
        )
        for noise, rate in [("state_dependent", 0.1), ("symmetric", 0.4), ("pairflip", 0.2)]
        for rival in ("CQL", "CQL-GCE")
    ),
]
ONLINE = [
    *(
        _beats("GAIL-USN", rival, game, **_episode(game))
        for game in ONLINE_GAMES
        for rival in ("GAIL", "RIL", "RIL_CO", "SAIL")
        if (game, rival) != ("Seaquest", "RIL_CO")
    ),
    *(
        Claim(
            f"GAIL-USN is comparable to {name} (Seaquest)",
            {},
            _episode("Seaquest", "GAIL-USN"),
            rival,
            comparable=True,
            score="normalised_return",
        )
        for name, rival in [
            ("RIL_CO", _episode("Seaquest", "RIL_CO")),
            ("GAIL on clean labels", _episode("Seaquest", "GAIL") | {"rate": 0}),
        ]
    ),
    *(
        Fails(f"{method} fails ({game})", {}, _episode(game, method), {})
        for method, games in [
            ("SAIL", ONLINE_GAMES),
            ("RIL_CO", ["Q*bert", "Hero"]),
            ("GAIL", ["Seaquest"]),
        ]
        for game in games
    ),
]
ATARI_RAM_CLAIMS = OFFLINE + ONLINE

ATARI_CLAIMS = [
    _beats(first, second, "Assault from pixels", task="assault_frames", **NOISE)
    for first, second, games in WINS
    if "Assault" in games
]
