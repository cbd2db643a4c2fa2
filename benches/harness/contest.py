"""One set with the indexes built on it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from harness.engine import Api, CommandLine, open_api
from harness.journal import Journal
from harness.peer_process import BuiltPeer, open_peer
from harness.results import SetResult
from harness.sets.layout import DataSet


@dataclass(frozen=True)
class Contest:
    data: DataSet
    command_line: CommandLine
    peer_names: Sequence[str]
    journal: Journal
    # Ends the peers' processes once the set is done.
    cleanup: ExitStack
    peers: dict[str, BuiltPeer | None] = field(default_factory=dict)

    @property
    def result(self) -> SetResult:
        return self.journal.result

    @contextmanager
    def api(self, threads: int = 1) -> Iterator[Api]:
        with open_api(self.command_line, threads) as api:
            self.result.kernel_level = api.driver.kernel_level
            yield api

    def peer(self, name: str) -> BuiltPeer | None:
        """Builds it on first use. None if it is not in this run, or failed to build."""
        if name in self.peer_names and name not in self.peers:
            self.peers[name] = None
            with self.journal.step(f"building {name}"):
                peer = self.cleanup.enter_context(open_peer(name, self.data, self.command_line.scratch))
                self.peers[name], self.result.builds[name] = peer, peer.build
        return self.peers.get(name)
