"""The time filter: the period whose rows the plot shows, and playing it forwards."""

from collections.abc import Callable
from time import monotonic

from PySide6.QtCore import QTimer, Signal

from densiscope.api import Array, Flags, Floats
from densiscope.columns.column_choice import shown_numbers
from densiscope.gui.state.model import Model, Shared
from densiscope.host.latest import Latest
from densiscope.picture.drawing.axis_ranges import Span
from densiscope.picture.scenes.time_periods import (
    Calendar,
    date_columns,
    make_calendar,
    rows_during,
)
from densiscope.prepare.groups_and_times import sampled_times

_PLAY_SECONDS = 20  # For the whole span, unless a period would then pass too soon to be seen.
_LEAST_SECONDS_A_PERIOD = 0.25


class Timeline(Model):
    """Holds the period that is shown, and moves it during playback.

    `calendar` is None unless the table has dates. `period` is None while all rows are shown.
    """

    changed = Signal()
    period_changed = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._clock = QTimer(self, interval=40)
        self._clock.timeout.connect(self._tick)
        self._start, self._last_tick = 0.0, 0.0
        self.reset()

    def reset(self) -> None:
        """Go back to showing all the rows. Emits no signal."""
        self._clock.stop()
        self.columns: list[str] = []
        self.column, self._chosen = "", ""
        self.calendar: Calendar | None = None
        self.period: Span | None = None
        self._codes: Array | None = None
        self._times, self._sample = Latest[Floats](), Latest[tuple[Floats, int]]()

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    @property
    def length(self) -> float:
        return self.period[1] - self.period[0] if self.period else 0

    def finder(self) -> Callable[[], Flags] | None:
        """Return a function that gives the mask of the period's rows, or None if all rows show.

        Any thread may call the function.
        """
        if not (period := self.period):
            return None
        table, name, times = self._document.table, self.column, self._times

        def read() -> Floats:
            return shown_numbers(table, name).to_numpy()

        return lambda: rows_during(times.get((table, name), read), period)

    def follow_plot(self, codes: Array | None) -> None:
        """Count the rows in the colours of these drawing codes, which are None with no plot."""
        if codes is None or codes is not self._codes:
            self._codes = codes
            self._refresh()

    def use_column(self, name: str) -> None:
        self._chosen = name
        self._refresh()

    def set_length(self, length: float) -> None:
        """Show a period of this many seconds, or all the rows if `length` is 0."""
        if length and self.calendar:
            self._show(self.calendar.period((self.period or self.calendar.span)[0], length))
        else:
            self._clock.stop()
            self._show(None)

    def centre_on(self, moment: float) -> None:
        """Centre the period on a moment. A new period lasts about a twentieth of the span."""
        if calendar := self.calendar:
            usual = (calendar.span[1] - calendar.span[0]) / 20
            length = self.length or min(
                calendar.lengths.values(), key=lambda n: max(n / usual, usual / n)
            )
            self._start = moment - length / 2
            self._show(calendar.period(self._start, length))

    def step(self, periods: float) -> None:
        if self.calendar:
            self.pause()
            self.centre_on(
                sum(self.period) / 2 + periods * self.length
                if self.period
                else self.calendar.span[0]
            )

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        elif self.calendar:
            if not self.period or self.period[1] >= self.calendar.span[1]:
                self.centre_on(self.calendar.span[0])
            assert self.period
            self._start, self._last_tick = self.period[0], monotonic()
            self._clock.start()
            self.changed.emit()

    def pause(self) -> None:
        self._clock.stop()
        self.changed.emit()

    def _tick(self) -> None:
        assert self.calendar
        (first, last), now = self.calendar.span, monotonic()
        speed = min((last - first) / _PLAY_SECONDS, self.length / _LEAST_SECONDS_A_PERIOD)
        self._start += min(now - self._last_tick, 0.25) * speed
        self._last_tick = now
        self._show(period := self.calendar.period(self._start, self.length))
        if period[1] >= last:
            self.pause()

    def _show(self, period: Span | None) -> None:
        if period != self.period:
            self.period = period
            self.period_changed.emit()
            self.changed.emit()

    def _refresh(self) -> None:
        if not self._document.pipeline:
            return
        table, shown, sample = self._document.table, self._runs.shown, self._sample
        self.columns, codes = date_columns(table), self._codes
        preferred = self._chosen, shown and shown.run.settings.time, *self.columns
        name = next((each for each in preferred if each and each in self.columns), "")

        def work() -> Calendar | None:
            times, step = sample.get((table, name), lambda: sampled_times(table, name, 100_000))
            return None if codes is None else make_calendar(times, codes[::step])

        def done(calendar: Calendar | None) -> None:
            if name != self.column or not calendar:
                self.set_length(0)
            self.column, self.calendar = name, calendar
            self.changed.emit()

        if name != self.column:
            self.changed.emit()
        self._jobs.start(
            "calendar",
            work if name else type(None),
            done,
            failed=lambda _: done(None),  # The column has no date, as when a sketch is cleared.
            quiet=True,
            inline=not name,
        )
