"""EKS's AWS and community add-ons, from their configuration schemas, the user guide and their projects' charts."""

from eksready.catalogue.entries import charts, core, observability, sagemaker, security, storage

CATALOGUE = {
    entry.name: entry for family in (core, storage, observability, security, sagemaker) for entry in family.ENTRIES
}
CHARTS = {entry.name: entry for entry in charts.ENTRIES}
OUTLINES = {entry.name: entry for entry in charts.OUTLINES}
