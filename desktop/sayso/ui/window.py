"""The frame: everything that is on screen before the engine has loaded."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QLayout,
    QMainWindow,
    QScrollArea,
    QSplitter,
    QStackedWidget,
    QWidget,
)

from sayso.ui.composer import Composer
from sayso.ui.controls import (
    COLUMN,
    SIDE,
    Button,
    Figures,
    Label,
    Line,
    across,
    box,
    confirm,
    down,
    top_bar,
)
from sayso.ui.menus import Menus, Standard
from sayso.ui.page_bar import PageBar
from sayso.ui.sidebar import Entry, Sidebar
from sayso.ui.theme import Theme, icon

_ROOM_FOR_THREE_PANES = 1150
SETTINGS = "Settings"


class Notice(QFrame):
    """Says why something that the user asked for did not happen."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.label = Label(wrap=True)
        layout = across(self.label, Button("Dismiss", self.hide, "quiet"), pad=(14, 8, 8, 8))
        layout.setStretchFactor(self.label, 1)
        self.setLayout(layout)
        self.hide()

    def say(self, text: str) -> None:
        self.label.setText(text)
        self.show()


class EditHolder(QStackedWidget):
    """Quitting asks first while one of these, on any page, holds edits."""

    @property
    def holds_edits(self) -> bool:
        raise NotImplementedError


class Window(QMainWindow):
    closed = Signal()
    activated = Signal()
    turned = Signal()  # to another page

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setWindowTitle("Sayso")
        self.setWindowIcon(icon("sayso"))
        self.menus = Menus()
        self.setMenuBar(self.menus)
        self.interrupted_by_quitting: Callable[[], str] = str  # in words; empty: nothing
        self.sidebar = Sidebar(theme)
        self.composer = Composer()
        self.notice = Notice()
        self.heading = Line("New conversation", "title")
        self.figures = Figures()
        self.places = across(gap=6)  # chips beside the heading
        self.gauges = across(self.figures, gap=12)
        self.trays = down(self.notice)  # what stands above the composer
        self.stage = QStackedWidget()  # the transcripts
        self.trace_slot = down()
        self._trace = box(self.trace_slot, "trace")
        self._trace.setMinimumWidth(300)
        self._trace_switch = Button("Trace", look="quiet", name="Show the trace")
        self._trace_switch.setCheckable(True)
        self._trace_switch.toggled.connect(self._on_trace_switched)
        self._entries: dict[str, Entry] = {}
        self._builders: dict[str, Callable[[], QWidget]] = {}
        self._built: dict[str, QWidget] = {}
        self._theme = theme
        self._roomy = False
        self._trace_wanted = True  # when there is room
        self._quitting = False

        foot = box(down(self.trays, self.composer))
        foot.setMaximumWidth(COLUMN)
        centred = across(pad=(SIDE, 6, SIDE, 16))
        centred.addWidget(foot)
        header = top_bar(self.heading, box(self.places), box(self.gauges), self._trace_switch)
        self.heading.setMinimumWidth(70)
        header.setMinimumWidth(420)
        middle = down(header, self.stage, centred, gap=0)
        middle.setStretchFactor(self.stage, 1)
        self.middle = box(middle, "page")
        self._conversation_page = _split(self.middle, self._trace, sizes=[820, 380], grows=0)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._conversation_page)
        self._panes = _split(self.sidebar, self._pages, sizes=[236, 1200], grows=1)
        self.setCentralWidget(self._panes)

        self._add_commands()
        self.setMinimumSize(760, 480)
        self.resize((self.screen().availableSize() * 0.93).boundedTo(QSize(1440, 900)))
        self._fit_panes()
        self.composer.setFocus()

    def recall(self, memory: QSettings) -> None:
        """Take up the layout that `remember` saved. What is damaged keeps its default."""
        for name, restore in (
            ("geometry", self.restoreGeometry),
            ("sidebar", self._panes.restoreState),
            ("trace", self._conversation_page.restoreState),
        ):
            if isinstance(state := memory.value(name), QByteArray):
                restore(state)
        self._trace_wanted = str(memory.value("trace_shown")) != "0"
        with suppress(ValueError):
            self._theme.zoom_to(int(str(memory.value("zoom", 0))))

    def remember(self, memory: QSettings) -> None:
        memory.setValue("geometry", self.saveGeometry())
        memory.setValue("sidebar", self._panes.saveState())
        memory.setValue("trace", self._conversation_page.saveState())
        memory.setValue("trace_shown", int(self._trace_wanted))
        memory.setValue("zoom", self._theme.zoom)
        memory.sync()

    def come_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()

    def quit(self) -> None:
        """Close without asking."""
        self._quitting = True
        self.close()

    def add_page(self, title: str, build: Callable[[], QWidget]) -> None:
        """A page gets an entry in the sidebar, and is built when it is first shown."""
        self._builders[title] = build
        self._entries[title] = self.sidebar.add_entry(title, lambda: self.show_page(title))
        keys = "Ctrl+," if title == SETTINGS else f"Ctrl+{len(self._entries)}"
        self.menus.add("Go", title, lambda: self.show_page(title), keys, below=True)

    def set_count(self, title: str, number: int) -> None:
        """How much waits for the user on that page."""
        self._entries[title].show_count(number)

    def show_page(self, title: str) -> QWidget:
        if title not in self._built:
            self._built[title] = self._builders[title]()
            self._pages.addWidget(self._built[title])
            for bar in self._built[title].findChildren(PageBar):
                bar.left.connect(self.show_conversation)
        page = self._built[title]
        if page is not self._pages.currentWidget():
            self._turn_to(page, title)
            page.setFocus()  # Tab goes on from its top, and a stray key presses nothing
        return page

    def show_conversation(self) -> None:
        self._turn_to(self._conversation_page, "")
        self.composer.setFocus()

    def closeEvent(self, event: QCloseEvent) -> None:
        logging_out = isinstance(app := QGuiApplication.instance(), QGuiApplication) and app.isSavingSession()
        runs, edits = self.interrupted_by_quitting(), self._unsaved_in_words()
        if (runs or edits) and not (self._quitting or logging_out):
            event.ignore()
            verb = "Discard and quit" if edits else "Stop and quit"
            confirm(self, "Quit now?", "\n\n".join(filter(None, (edits, runs))), verb, self.quit)
        else:
            self.closed.emit()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.activated.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_width()

    def _fit_width(self) -> None:
        roomy = self.width() >= self._theme.scaled(_ROOM_FOR_THREE_PANES)
        if roomy != self._roomy:
            self._roomy = roomy
            self._trace_switch.setChecked(roomy and self._trace_wanted)
        self._fit_panes()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab follows the layout. Qt would follow the order of creation, which scrolling shuffles."""
        stops = [*_in_reading_order(self._panes)][:: 1 if forward else -1]
        focused = self.focusWidget()
        if focused and not _is_usable(focused) and (holder := _holder_of(focused)):
            holder.setFocus()  # Tab goes on from here, and a stray key presses nothing
            return True
        after = stops.index(focused) + 1 if focused in stops else 0
        for widget in stops[after:] + stops[:after]:
            tabbable = widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            if tabbable and widget.isEnabled() and not widget.focusProxy():
                widget.setFocus(
                    Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason
                )
                _scroll_to(widget)
                return True
        return False

    def _unsaved_in_words(self) -> str:
        titles = [
            title
            for title, page in self._built.items()
            if any(holder.holds_edits for holder in page.findChildren(EditHolder))
        ]
        return f"Your edits under {' and '.join(titles)} are not saved, and would be lost." if titles else ""

    def _add_commands(self) -> None:
        add, theme = self.menus.add, self._theme
        add("File", "Quit", self.close, "Ctrl+Q", "Ctrl+W", below=True)
        add("Edit", "Search conversations", self._focus_search, "Ctrl+K", below=True)
        add("View", "Show or hide the trace", self._trace_switch.toggle, "Ctrl+T")
        add("View", "Full screen", self._switch_full_screen, Standard.FullScreen, "F11")
        add("View", "Zoom in", lambda: theme.zoom_to(theme.zoom + 1), Standard.ZoomIn, "Ctrl+=", below=True)
        add("View", "Zoom out", lambda: theme.zoom_to(theme.zoom - 1), Standard.ZoomOut, below=True)
        add("View", "Normal text size", lambda: theme.zoom_to(0), "Ctrl+0", below=True)
        add("Go", "The message box", self.show_conversation, "Ctrl+L")
        theme.changed.connect(self._fit_width)

    def _switch_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _on_trace_switched(self, shown: bool) -> None:
        if self._roomy:
            self._trace_wanted = shown
        self._fit_panes()

    def _turn_to(self, page: QWidget, title: str) -> None:
        self._pages.setCurrentWidget(page)
        for name, entry in self._entries.items():
            entry.setChecked(name == title)
        self._fit_panes()
        self.turned.emit()

    def _focus_search(self) -> None:
        if self.sidebar.isHidden():
            self._trace_switch.setChecked(False)
        self.sidebar.search.setFocus()
        self.sidebar.search.selectAll()

    def _fit_panes(self) -> None:
        """In a narrow window the trace takes the sidebar's room."""
        tracing = self._trace_switch.isChecked()
        on_conversation = self._pages.currentWidget() is self._conversation_page
        # A long title must leave room for the figures.
        self.heading.setMaximumWidth(self.width() // (8 if tracing and self._roomy else 5))
        self._trace.setVisible(tracing)
        self.sidebar.setVisible(self._roomy or not (tracing and on_conversation))


def _split(*panes: QWidget, sizes: list[int], grows: int) -> QSplitter:
    splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
    for pane in panes:
        splitter.addWidget(pane)
    splitter.setStretchFactor(grows, 1)
    splitter.setSizes(sizes)
    return splitter


def _in_reading_order(part: QWidget | QLayout) -> Iterator[QWidget]:
    if isinstance(part, QLayout):
        for index in range(part.count()):
            item = part.itemAt(index)
            if item and (inner := item.widget() or item.layout()):
                yield from _in_reading_order(inner)
    elif part.isVisible() and not part.isWindow():
        yield part
        if layout := part.layout():
            yield from _in_reading_order(layout)
        else:
            children = (child for child in part.children() if isinstance(child, QWidget))
            for child in sorted(children, key=lambda child: (child.y(), child.x())):
                yield from _in_reading_order(child)


def _is_usable(widget: QWidget) -> bool:
    return widget.isVisible() and widget.isEnabled()


def _holder_of(control: QWidget) -> QWidget | None:
    """What takes the focus from a control that is being hidden or disabled."""
    outer = control.parentWidget()
    while outer and (not _is_usable(outer) or outer.focusProxy()):
        outer = outer.parentWidget()
    return outer


def _scroll_to(widget: QWidget) -> None:
    outer = widget.parentWidget()
    while outer and not isinstance(outer, QScrollArea):
        outer = outer.parentWidget()
    if isinstance(outer, QScrollArea):
        outer.ensureWidgetVisible(widget)
