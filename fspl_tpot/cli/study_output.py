"""What ``fspl evaluate`` prints about a study."""

from typing import Any

from fspl_tpot.cli.console import show_table

#: The table of Top-k accuracy has a column for each k up to this.
_MAX_TOP_K = 9


def show_study(summary: dict[str, Any]) -> None:
    """Print a study's summary: each method's scores, the tests of the gains, and the wins."""
    methods = summary["methods"]
    print(
        f"{summary['datasets']} tables of {summary['families']} families. Regret is in points of "
        f"{summary['scoring']}\nbelow the best of the 24 pipelines at keep=0.5. The best ties on "
        f"{summary['tie_rate']:.0%} of the tables.\n"
    )
    _show_regrets(methods)
    print()
    _show_top_k(methods)
    print()
    for name, method in methods.items():
        print(f"{name}: {method['label']}")
    print()
    for comparison in (summary["runner_up"], summary.get("against_start")):
        if comparison:
            _show_comparison(comparison)
    print()
    _show_wins(summary["wins"])


def _show_regrets(methods: dict[str, Any]) -> None:
    rows = []
    for name, method in methods.items():
        low, high = method["regret_interval"]
        row = [
            name,
            f"{method['regret']:.2f}",
            f"{low:.2f} to {high:.2f}",
            f"{method['filter_top1']:.2f}",
            f"{method['embedded_top1']:.2f}",
        ]
        rows.append(row)
    show_table(["method", "regret", "95% interval", "filter Top-1", "embedded Top-1"], rows)


def _show_top_k(methods: dict[str, Any]) -> None:
    rows = []
    for name, method in methods.items():
        shares = [f"{share:.2f}" for share in method["top_k"]]
        rows.append([name, *shares])
    each_k = [str(k) for k in range(1, _MAX_TOP_K + 1)]
    show_table(["Top-k", *each_k], rows)


def _show_comparison(comparison: dict[str, Any]) -> None:
    low, high = comparison["gain_interval"]
    print(
        f"Gain of fspl on {comparison['method']}: {comparison['gain']:.2f} "
        f"({low:.2f} to {high:.2f}); "
        f"{comparison['wins']} wins, {comparison['ties']} ties, {comparison['losses']} losses;"
    )
    t_test = _p_value_text(comparison["t_test_p"])
    wilcoxon = _p_value_text(comparison["wilcoxon_p"])
    print(f"  one-tailed p: paired t-test {t_test}, Wilcoxon {wilcoxon}")


def _p_value_text(p_value: float | None) -> str:
    return "none" if p_value is None else f"{p_value:.2g}"


def _show_wins(pipelines: list[dict[str, Any]]) -> None:
    """Print a row for each filter, with a column for each embedded method."""
    cells_by_filter: dict[str, dict[str, str]] = {}
    for pipeline in pipelines:
        cells = cells_by_filter.setdefault(pipeline["filter"], {})
        cells[pipeline["embedded"]] = f"{pipeline['wins']} ({pipeline['sole_wins']})"
    first_row = next(iter(cells_by_filter.values()))
    embedded_names = list(first_row)
    rows = [[name, *cells.values()] for name, cells in cells_by_filter.items()]
    show_table(["wins (alone)", *embedded_names], rows)
