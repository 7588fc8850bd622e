"""Keep a warehouse open from one model to the next, where its engine gains from that."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from psi_jobs.config.warehouse import WarehouseAddress
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.opening import open_warehouse


class WarehouseKeeper(ExitStack):
    """Opens warehouses one at a time. Leaving its block closes the last."""

    _kept: tuple[WarehouseAddress, Warehouse] | None = None

    @contextmanager
    def open(self, address: WarehouseAddress, folder: Path, timeout: float) -> Iterator[Warehouse]:
        """After any failure, the next model starts on a new connection."""
        kept, self._kept = self._kept, None
        if kept and kept[0] == address:
            warehouse = kept[1]
        else:
            self.close()
            warehouse = self.enter_context(open_warehouse(address, folder, timeout))
        try:
            yield warehouse
            if warehouse.engine.ready_for_next_model(warehouse):
                self._kept = address, warehouse
        finally:
            if not self._kept:
                self.close()
