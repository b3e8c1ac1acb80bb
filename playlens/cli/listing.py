"""playlens list"""

from playlens.cli import options, output


def listing(as_json: options.Json = False) -> None:
    """Show the games, agents, assists, views, controls and the device found."""
    from playlens.agents.kinds import USAGES
    from playlens.agents.local.devices import best_device
    from playlens.episodes.assists import ON, SWITCHES
    from playlens.games.registry import OTHERS, built_in, make_game
    from playlens.protocol.controls import CONTROLS, drop
    from playlens.views.view import VIEWS

    games = {name: list(make_game(name).actions) for name in built_in()}
    assists = {"off": "no help: the default", "on": "+".join(ON)} | SWITCHES
    controls = {
        name: (function.__doc__ or "").partition(". ")[0] for name, function in (CONTROLS | {"drop:KEY": drop}).items()
    }
    device = best_device()
    if as_json:
        output.print_json(
            {
                "games": games,
                "agents": USAGES,
                "assists": assists,
                "controls": controls,
                "views": VIEWS,
                "device": device,
            }
        )
        return
    actions = {name: ", ".join(names) for name, names in games.items()} | OTHERS
    for header, rows in (
        (["game", "actions"], actions),
        (["--agent", ""], USAGES),
        (["--assist", ""], assists),
        (["--view", ""], VIEWS),
        (["--control", ""], controls),
    ):
        output.print_table(header, rows.items(), left=2)
        print()
    print(f"Device: {device}")
