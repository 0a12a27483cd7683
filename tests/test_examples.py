import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"
ON_WORKERS = """
import operator, os
from bayesspec.runtime.workers import Workers
os.getpid() not in Workers(2).map(operator.call, [os.getpid] * 2, "Asking", seconds=60)
"""


def test_the_script_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "ty_cobb.py"))
    # .824, with a Monte Carlo error of .002
    assert re.search(r"Ever a true .400 hitter: 8[23]%", capsys.readouterr().out)
    assert Path("ty_cobb.results/report.html").exists()


@pytest.mark.slow
def test_the_notebook_runs_and_can_use_worker_processes():
    notebook = nbformat.read(EXAMPLES / "ty_cobb.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell(ON_WORKERS))
    NotebookClient(notebook, timeout=300).execute(cwd=EXAMPLES)
    first, *_, last = (cell.outputs[-1].data for cell in notebook.cells if cell.get("outputs"))
    assert "Was Ty Cobb ever" in first["text/html"]
    assert last["text/plain"] == "True"
