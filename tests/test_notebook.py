"""The example notebook, run from top to bottom in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "examples/own_fusion.ipynb"


def test_it_goes_from_videos_to_a_table_with_the_new_fusion(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)

    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    table, predictions = (o.data for o in outputs if o.output_type == "execute_result")
    assert "| `tddf` |" in table["text/markdown"]
    assert "| `elementwise` |" in table["text/markdown"]
    assert predictions["text/plain"].count("There is a") == 3
