import subprocess
import sys

from cogledger.report.provenance import print_comparison, print_predictions


def test_terminal_output_imports_neither_matplotlib_nor_pandas():
    script = (
        "import sys, cogledger.report.leaderboard, cogledger.report.provenance\n"
        "import cogledger.catalog.selection\n"  # `print_runs` imports it for `top`.
        "print(sorted({'matplotlib', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_predictions_show_probabilities_or_an_interval(capsys):
    label = {"file": "a.cha", "prediction": "AD", "probabilities": {"Control": 0.3, "AD": 0.7}}
    label |= {"prevalence": {"Control": 0.85, "AD": 0.15}, "calibrated": True}
    score = {"file": "[red]b\x1b.cha", "prediction": 24.56, "interval": [20.0, 29.1]}
    print_predictions([label, score])
    output = capsys.readouterr().out
    assert "AD  (Control 0.30, AD 0.70)" in output
    assert "[red]b\ufffd.cha  24.6  (95%: 20.0 to 29.1)" in output
    assert "calibrated for a prevalence of 85% Control, 15% AD" in output
    assert "synthetic" not in output and "unlike" not in output
    print_predictions([score | {"interval": None, "unlike_training": True}])
    output = capsys.readouterr().out
    assert "24.6  unlike the training speech" in output and "too few speakers" in output
    print_predictions([label | {"synthetic": True}])
    assert "synthetic corpus" in capsys.readouterr().out


def test_comparison_shows_the_paired_test_and_omits_empty_sections(capsys):
    run = {"status": "current", "target": "label", "synthetic": False, "metrics": {"auc": 0.8}}
    run["external"] = {"other": {"auc": 0.6}}
    print_comparison(
        {
            "runs": [run | {"id": "ab12", "name": "a/x"}, run | {"id": "cd34", "name": "a/y"}],
            **{"metric": "auc", "difference": 0.05, "low": -0.1, "high": 0.2, "p": 0.5},
            "external": {"other": dict(metric="auc", difference=0, low=-0.3, high=0.3, p=1)},
            "params": {"method.k": [[1, 2], None]},
            **{"data": {}, "code": {}, "feature_agreement": {}},
            "calls": {"shared": 0, "only_first": [], "only_second": []},
        }
    )
    output = capsys.readouterr().out
    assert "First minus second: AUC +0.050 [-0.100, +0.200], p = 0.5" in output
    assert "AUC +0.000 [-0.300, +0.300]" in output.partition("external corpus other")[2]
    assert "method.k  1, 2  |  -" in output
    assert not any(title in output for title in ("Data", "Code", "Correlation", "LLM"))
