"""Have a warehouse prove itself before anything that it counts for a model is stored."""

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.config.secrets import place_of
from psi_jobs.history import proofs
from psi_jobs.history.database import History
from psi_jobs.warehouse.proof import prove
from psi_jobs.warehouse.source import Source


def prove_on_first_use(project: Project, model: Model, history: History, live: Source) -> None:
    """Another address, engine or release, or a weight, needs a new proof. Hold the model's lock."""
    configured = project.warehouse_of(model).url
    warehouse = f"{place_of(configured)} ({live.warehouse.server})"
    if model.weight:
        warehouse += ", with weights"
    if not proofs.exists(history, model.name, warehouse):
        prove(live, configured)
        proofs.add(history, model.name, warehouse)
