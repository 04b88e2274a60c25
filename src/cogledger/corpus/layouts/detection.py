"""Detecting the layout of a corpus directory."""

from cogledger.core.errors import UserError
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.layouts import (
    adress,
    adress_m,
    adresso,
    label_table,
    pitt,
    process,
    taukadial,
)
from cogledger.corpus.layouts.built_in_rules import apply_layout
from cogledger.corpus.source import CorpusSource, Manifest
from cogledger.corpus.tables import MissingHeaderError

BUILT_IN_LAYOUTS = (pitt, adress, adresso, adress_m, taukadial, process)


def read_layout(source: CorpusSource) -> Manifest:
    """Return the manifest from the layout that matches `source`.

    A label table with a `file` column replaces a built-in layout's labels, and keeps its other
    rules. Any other label table supplements the layout, for example with test labels.

    Raises:
        UserError: The label table is invalid, or not exactly one layout matches.
    """
    matches = [layout for layout in BUILT_IN_LAYOUTS if layout.matches_layout(source)]
    if source.label_table:
        try:
            manifest = label_table.read_manifest(source)
        except MissingHeaderError as error:
            if matches in ([], [pitt]):
                hint = "A label table replaces the labels in Pitt's headers. " if matches else ""
                raise UserError(
                    f"{source.label_table}: {error.message} {hint}Name the column of file names "
                    "`file`, or set corpus.columns.file to its heading."
                ) from None
        except CorpusFileError as error:
            raise UserError(f"{source.label_table}: {error}") from None
        else:
            for layout in matches:
                manifest = apply_layout(source, manifest, layout.NAME, layout.read_manifest)
            label_table.report_ignored_files(source, manifest)
            return manifest
    if len(matches) > 1:
        raise UserError(
            f"{source.directory} contains {' and '.join(layout.NAME for layout in matches)}. "
            "Pass the directory of one corpus, or one table for all of them with --labels."
        )
    if not matches:
        raise UserError(
            f"{source.directory} has no labels.csv, and matches none of the layouts "
            f"{', '.join(layout.NAME for layout in BUILT_IN_LAYOUTS)}. Add a table with the "
            "columns `file` and `label` or `score`, as labels.csv or with --labels."
        )
    manifest = matches[0].read_manifest(source)
    return manifest
