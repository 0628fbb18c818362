"""The teaching commands: lessons, two algorithms side by side, and the presentation."""

from functools import partial

from PySide6.QtWidgets import QMenu

from densiscope.gui.shell.commands import Commands, add_listing
from densiscope.gui.shell.documents import Documents
from densiscope.gui.shell.workspace import Workspace
from densiscope.gui.state.session import Session
from densiscope.gui.views.drawers import STEPS
from densiscope.gui.views.presentation import Presentation
from densiscope.steps.lessons import LESSONS, Lesson


def add_teaching_commands(
    menu: QMenu, commands: Commands, session: Session, workspace: Workspace, documents: Documents
) -> None:
    player, add = session.player, partial(commands.add, menu)

    def can_step() -> object:
        return session.runs.shown and STEPS.suits(session)

    def step_beside(algorithm: str) -> None:
        player.set_beside(algorithm)
        workspace.show_drawer(STEPS.id)

    def toggle_pair() -> None:
        step_beside(
            "" if player.active and player.beside else player.beside or player.partners()[0].name
        )

    def partners() -> list[tuple[str, str]]:
        return [(each.label or each.name, each.name) for each in player.partners() if can_step()]

    def present() -> None:
        workspace.show_drawer(STEPS.id)
        shown = [each for each in workspace.window().findChildren(Presentation) if each.isVisible()]
        window = shown[0] if shown else Presentation(session, workspace.area)
        window.showFullScreen()
        window.activateWindow()

    def begin(lesson: Lesson) -> None:
        documents.open_sample(lesson.sample, partial(step_beside, lesson.beside))

    menu.addSeparator()
    add_listing(menu, "L&essons", lambda: [(each.title, each) for each in LESSONS], begin)
    add(
        "steps.pair",
        "T&wo Algorithms Side by Side",
        toggle_pair,
        "Ctrl+Shift+T",
        lambda: can_step() and player.partners(),
        ticked=lambda: bool(player.active and player.beside),
    )
    add_listing(menu, "S&ide by Side With", partners, step_beside)
    difference = add(
        "steps.difference",
        "First &Difference",
        player.to_difference,
        "D",
        lambda: player.replay and player.replay.difference_position,
        short="First difference",
        icon="split",
    )
    menu.addSeparator()
    show = add(
        "steps.present",
        "Present on the Wh&ole Screen",
        present,
        ("F11", "Shift+F5"),
        can_step,
        short="Present",
        icon="presentation",
    )
    workspace.steps.add_teaching_buttons(difference, show)
