"""The commands that move the player through the steps, in their menu and on its panel."""

from functools import partial

from PySide6.QtWidgets import QMenu

from densiscope.gui.shell.commands import Commands
from densiscope.gui.shell.exports import Exports
from densiscope.gui.shell.workspace import Workspace
from densiscope.gui.state.player import Player
from densiscope.gui.widgets.icons import icon


def add_player_commands(
    menu: QMenu, commands: Commands, player: Player, workspace: Workspace, exports: Exports
) -> None:
    add = partial(commands.add, menu, when=lambda: player.trace)
    last_cluster, next_cluster = partial(player.step_cluster, -1), partial(player.step_cluster, 1)
    back, forwards = partial(player.step, -1), partial(player.step, 1)

    def play() -> None:
        player.toggle()
        # The settings' boxes would keep the player's arrow keys for themselves.
        workspace.area.plot.setFocus()

    def show_whether_playing() -> None:
        commands["steps.play"].setIcon(icon("pause" if player.playing else "play"))

    transport = [
        add("steps.start", "&Start", partial(player.jump, 0), "Home", icon="skip-back"),
        add("steps.previous", "P&revious Cluster", last_cluster, "PgUp", icon="chevrons-left"),
        add("steps.back", "Step &Back", back, "Left", icon="chevron-left"),
        add("steps.play", "&Play or Pause", play, "Space", when=lambda: player.active, icon="play"),
        add("steps.forwards", "Step &Forwards", forwards, "Right", icon="chevron-right"),
        add("steps.next", "&Next Cluster", next_cluster, "PgDown", icon="chevrons-right"),
        add("steps.end", "&End", player.to_end, "End", icon="skip-forward"),
    ]
    menu.addSeparator()
    add("steps.slower", "S&lower", lambda: player.set_speed(player.speed / 2), "[")
    add("steps.faster", "F&aster", lambda: player.set_speed(player.speed * 2), "]")
    add(
        "steps.follow",
        "Follow the &Current Point",
        lambda: player.set_follow(not player.follow),
        "F",
        ticked=lambda: player.follow,
    )
    save = add(
        "steps.save_gif",
        "Save as &GIF…",
        exports.animation,
        "Ctrl+Shift+G",
        short="Save GIF…",
        icon="film",
    )
    workspace.steps.add_buttons(transport, save)
    player.changed.connect(show_whether_playing)
