"""State that outlives a test. A test that finds a cache filled runs none of the code that filled it."""

from collections import deque
from collections.abc import Iterable, Iterator

from taskgate.inject.taskgate_probe.nodes import PLAIN, Assignment, Node, Summary
from taskgate.runners.python.selection.source.outlines import Place
from taskgate.runners.python.selection.source.sources import calls_in, stores_in
from taskgate.runners.python.selection.traces.beneath import Beneath
from taskgate.runners.python.selection.traces.impact import Everything, Impact, Why

User = tuple[str, Place]
Written = tuple[str, Summary, Assignment]
_SHARED = ("global", "class")
_CALL_DEPTH = 2
_TOO_COMMON = 3  # a name with more definitions than this says nothing about what is called


class Kept:
    def __init__(self, impact: Impact) -> None:
        self.impact, self.sources, self.touches = impact, impact.sources, impact.touches
        self._followed: set[tuple[str, Assignment]] = set()
        self._beneath = Beneath(impact)
        self._readers: dict[tuple[str, str, str, str], set[int]] = {}

    def objects_named(self, name: str, paths: Iterable[str] | None = None) -> list[tuple[str, str]]:
        summaries, needle = self.sources.summaries, f" {name} "
        return [(path, name) for path in paths or summaries if path in summaries and needle in summaries[path].objects]

    def users_through_aliases(self, users: Iterable[User]) -> Iterator[User]:
        """Also the users of names that an import or an assignment gives to the same thing."""
        pending, seen = deque(users), set[tuple[str, str]]()
        while pending:
            path, place = user = pending.popleft()
            if not self.impact.is_loaded(path):
                continue
            yield user
            if not place.owners and (place.node.kind == "import" or place.node.flags & PLAIN):
                for name in {(path, name) for name in place.node.binds if name != "__all__"} - seen:
                    seen.add(name)
                    pending += self.sources.users(*name)

    def _users_of(self, path: str, summary: Summary, store: Assignment) -> Iterator[User]:
        sources = self.sources
        if store.kind == "attribute" and not store.attribute:
            method = sources.outline(path).by_key[store.function][0]
            if method.top_class and method.node.name in ("__missing__", "__getitem__"):
                yield from sources.users(path, method.top_class.name)
        elif store.kind in ("class", "result", "attribute"):
            yield from (user for prefix in ".~" for user in sources.mentioning(prefix + store.attribute))
            yield from sources.users(path, store.attribute)
        elif store.root in summary.origins:  # another module's
            for name in filter(None, (summary.origins[store.root].rpartition(".")[2], store.attribute)):
                yield from (user for spelling in (name, "." + name) for user in sources.mentioning(spelling))
        elif store.kind == "global" and path in sources.with_star_imports and f" {store.root} " not in summary.objects:
            yield from (user for spelling in (store.root, "." + store.root) for user in sources.mentioning(spelling))
        elif store.root == "globals":
            yield from ((path, place) for place in sources.outline(path).places)
        else:
            yield from sources.users(path, store.root)

    def _reading(self, path: str, summary: Summary, store: Assignment) -> set[int]:
        key = (path, store.kind, store.root, store.attribute or str(store.function))
        if key not in self._readers:
            by_file: dict[str, list[Place]] = {}
            for file, place in self.users_through_aliases(self._users_of(path, summary, store)):
                by_file.setdefault(file, []).append(place)
            self.impact.changed_code.update(
                (file, (place.function or place.node).key) for file, places in by_file.items() for place in places
            )
            self._readers[key] = {t for file, places in by_file.items() for t in self.touches.running(file, places)}
        return self._readers[key]

    def _is_shared(self, summary: Summary, store: Assignment) -> bool:
        return store.kind in _SHARED and not self.sources.is_a_call(summary, store)

    def function_edited(self, path: str, versions: list[tuple[Summary, Place]], why: Why) -> None:
        """The function may now leave other things behind, by itself or through a call that came or went."""
        is_test = path in self.impact.state.tests
        written = [(path, summary, store) for summary, function in versions for store in stores_in(summary, function)]
        old_calls, new_calls = (calls_in(function) for _, function in versions)
        # A cache gives the same answer whoever fills it.
        further = [entry for entry in self._written_by(path, old_calls ^ new_calls) if not entry[2].is_memo]
        for file, summary, store in written + further:
            if not self._is_shared(summary, store) or (store.kind == "class" and file in self.impact.state.tests):
                continue
            if self.sources.changes_the_process(summary, store):
                raise Everything((*why, f"{file}:{store.line} changes the whole process"))
            self.impact.leaks = True
            readers = filter(self.impact.is_of_a_test, self._reading(file, summary, store))
            self.impact.hit(readers, (*why, f"{file}:{store.line} writes to shared state, which the test reads"))
        before, after = (
            {s[1:4] for s in stores_in(*version) if s.kind in ("argument", "class")} for version in versions
        )
        if before != after:
            self._neighbours_affected(path, versions[0][1], (*why, "it changes an argument, which tests may share"))
        elif is_test and (before or written):
            self.impact.whole_files.setdefault(path, why)

    def _neighbours_affected(self, path: str, function: Place, why: Why) -> None:
        impact, callers = self.impact, self.touches.running(path, [function])
        impact.leaks = True
        for file, rows in impact.state.tests.items():
            for row in rows.values():
                if row[3] and row[3][0] in callers:
                    impact.whole_files.setdefault(file, why)
                    impact.hit(row[3][1:], why)

    def _reached(self, path: str, calls: Iterable[str], also: Iterable[User] = ()) -> Iterator[User]:
        functions = [*also, *(found for call in calls for found in self.sources.called(path, call, _TOO_COMMON))]
        for _ in range(_CALL_DEPTH):
            yield from functions
            further = {(file, call) for file, place in functions for call in calls_in(place)}
            functions = [found for file, call in further for found in self.sources.called(file, call, 1)]

    def _written_by(self, path: str, calls: Iterable[str], also: Iterable[User] = ()) -> Iterator[Written]:
        for file, place in self._reached(path, calls, also):
            summary = self.sources.summaries[file]
            yield from ((file, summary, store) for store in stores_in(summary, place))

    def receivers_beneath(self, path: str, statement: Node, is_edit: bool) -> Iterator[tuple[str, str]]:
        """Globals whose methods are called by the functions that this statement calls, each with its file."""
        hooks = list(self._class_hooks(statement)) if statement.kind == "class" and is_edit else []
        for file, function in self._reached(path, statement.calls, hooks):
            yield from (
                (file, name) for node in function.node.descendants() for name in node.receivers if name in node.names
            )

    def _class_hooks(self, cls: Node) -> Iterator[User]:
        """What runs when this class is made."""
        for path, ancestor in self.sources.ancestors(cls):
            is_metaclass = any(name.endswith(("type", "Meta")) for name in ancestor.node.names)
            hooks = ("__new__", "__init__") if is_metaclass else ("__init_subclass__",)
            yield from ((path, place) for place in ancestor.inside() if place.node.name in hooks)

    def written_by_import(self, path: str, statement: Node, is_edit: bool) -> Iterator[Iterator[User]]:
        """The users of what a statement of this module may write to, through the functions that it calls."""
        hooks = list(self._class_hooks(statement)) if statement.kind == "class" and is_edit else []
        for file, summary, store in self._written_by(path, statement.calls, hooks):
            if self._is_shared(summary, store):
                if self.sources.changes_the_process(summary, store):
                    raise Everything(
                        (f"{path}:{statement.first} is affected", f"{file}:{store.line} changes the whole process")
                    )
                # Neither the statement that made the container nor the one that fills it reads it.
                users = (
                    u for u in self._users_of(file, summary, store) if u[0] != file or u[1].node.binds != (store.root,)
                )
                yield (user for user in users if not any(owner.key == store.function for owner in user[1].owners))

    def follow(self) -> bool:
        """Affect the tests that may read what an affected one left behind. Whether there were any."""
        impact, touches = self.impact, self.touches
        affected = set(impact.traces)
        self._beneath.refresh()
        for path, summary in self.sources.summaries.items():
            stores = [
                store for store in map(Assignment._make, summary.stores) if self._may_be_kept(path, summary, store)
            ]
            if not (stores and touches.has_run(path)) or affected.isdisjoint(touches.in_file(path)):
                continue
            outline = self.sources.outline(path)
            for store in stores:
                function = outline.by_key[store.function][0]
                write = function if store.kind == "result" else outline.at(store.line)
                writers = touches.running(path, [write] if write else [])
                fillers = writers & affected
                if store.is_memo and (fillers == writers or store.is_keyed):
                    impact.stale_traces |= fillers
                if fillers and self._beneath.holds_the_change(path, function, store, fillers):
                    impact.stale_traces -= fillers  # the readers run again, and one of them fills it
                    self._followed.add((path, store))
                    readers = self._left_reading(path, summary, store, writers)
                    if all(map(impact.is_of_a_test, fillers)):
                        readers = set(filter(impact.is_of_a_test, readers))
                    kept = f"{function.node.name} ({path}:{store.line}) keeps a result from one test to the next"
                    impact.hit(readers, (*impact.traces[min(fillers)], kept))
        return len(impact.traces) > len(affected)

    def _may_be_kept(self, path: str, summary: Summary, store: Assignment) -> bool:
        if store.kind == "argument" or (path, store) in self._followed:
            return False
        if store.kind == "attribute":  # with no name, it is the object that is the container
            return store.attribute in self.impact.state.mutable if store.attribute else store.is_keyed
        if path in self.impact.state.tests and store.kind in _SHARED and f" {store.root} " not in summary.objects:
            # Anything else is a test's own set-up.
            return store.kind == "global" and store.is_memo and store.root not in summary.origins
        return not (self.sources.is_a_call(summary, store) or self.sources.changes_the_process(summary, store))

    def _left_reading(self, path: str, summary: Summary, store: Assignment, writers: set[int]) -> set[int]:
        """The traces that may read what another wrote here."""
        function = self.sources.outline(path).by_key[store.function][0]
        # One that wrote there itself has its own value, unless that is one entry among others.
        own = writers if store.kind == "result" or self.touches.is_by_line(path) or not store.is_memo else set()
        if store.kind == "closure":
            maker = function.function
            own_lines = [Place(node, (maker,)) for node in maker.children() if not node.blocks] if maker else []
            return self.touches.running(path, [function]) - self.touches.running(path, own_lines)
        if store.kind == "object":
            callers = self.touches.running(path, [function])
            if not self._may_outlive_a_test(path, function, callers):
                return set()
            return callers if store.is_keyed and callers - own else callers - own
        is_one_entry = store.is_keyed and (store.is_memo or store.kind == "attribute")
        return self._reading(path, summary, store) - (set() if is_one_entry else own)

    def _may_outlive_a_test(self, path: str, method: Place, callers: set[int]) -> bool:
        """Most objects die with the test that made them."""
        siblings = method.owners[-1].children() if method.owners else ()
        makers = self.touches.running(
            path, [Place(node, method.owners) for node in siblings if node.name == "__init__"]
        )
        is_shared = any(not self.impact.is_of_a_test(trace) or trace in self.impact.fixture_users for trace in makers)
        return is_shared or not callers <= makers
