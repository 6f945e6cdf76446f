import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from worlds import domain_of

from reltask.study.analysis.figures.heat_map import draw_heat_map
from reltask.study.analysis.figures.schematic import draw_tasks
from reltask.study.analysis.figures.scores import draw_scores
from reltask.study.config.load import load_config

NUMBERED = ["d01", "d02", "d03", "d04"]


@pytest.fixture
def draw(tmp_path, monkeypatch):
    """Draws the means of each method by domain, and returns the figure's panels."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (figures.append(self), save(self, *a, **k)))

    def panels(domains, means, points=None, drawing=draw_scores, **options):
        rows = [
            (
                domain,
                method,
                "log_likelihood",
                mean,
                *([mean - 0.01, mean + 0.01] if mean > -math.inf else [None] * 2),
            )
            for method, values in means.items()
            for domain, mean in zip(domains, values, strict=True)
        ]
        config = {
            "name": "e",
            "description": "",
            "domains": {name: domain_of(name, {"size": 10 - place}) for place, name in enumerate(domains)},
            "methods": {
                name: {
                    "label": name,
                    "panel": None if name == "mine" else str(name.endswith("_map")),
                    "look": [own for own in means if "_map" not in own].index(name.removesuffix("_map")),
                }
                for name in means
            },
            "figure": {"x": None, "x_label": None, "y_limits": [-1, 0]} | options,
        }
        for name, point in (points or {}).items():
            config["domains"][name] = domain_of("", {}) | {"point": point}
        config["reference"] = next(iter(means))
        summary = pd.DataFrame(rows, columns=["domain", "method", "metric", "mean", "ci_low", "ci_high"])
        drawing(summary, config, *["score"] * (drawing is draw_scores), tmp_path / "figure")
        return [axes for axes in figures[-1].axes if axes.axison]

    return panels


def points(axes, marker):
    return [tuple(point) for line in axes.lines if line.get_marker() == marker for point in line.get_xydata()]


def test_a_prior_variant_has_its_own_panel_and_the_same_colour(draw):
    left, right = draw(
        NUMBERED, {"other": [-0.5] * 4, "rsm": [-0.1, -0.2, -0.3, -0.4], "rsm_map": [-0.2] * 4}
    )
    assert points(left, "s") == [(0, -0.1), (1, -0.2), (2, -0.3), (3, -0.4)]
    assert points(right, "s") == [(0, -0.2), (1, -0.2), (2, -0.2), (3, -0.2)]
    assert (
        len({line.get_color() for axes in (left, right) for line in axes.lines if line.get_marker() == "s"})
        == 1
    )


def test_means_off_the_scale_are_marked_inside_it(draw):
    (axes,) = draw(NUMBERED, {"wild": [-0.5, -7, -math.inf, -0.9]})
    assert [x for x, y in points(axes, "v") if -1 < y < -0.9] == [1, 2]


def test_an_added_domain_stands_beside_the_curve(draw):
    (axes,) = draw(["added", *NUMBERED], {"rsm": [-0.9, -0.1, -0.2, -0.3, -0.4]})
    assert axes.lines[0].get_ydata().tolist() == [-0.1, -0.2, -0.3, -0.4]
    assert (4, -0.9) in points(axes, "o")


def test_a_setting_can_be_the_x_axis(draw):
    (axes,) = draw(NUMBERED, {"rsm": [-0.1, -0.2, -0.3, -0.4]}, x="size")
    assert points(axes, "o") == [(7, -0.4), (8, -0.3), (9, -0.2), (10, -0.1)]


def test_named_domains_get_a_row_each(draw):
    (axes,) = draw(["near", "far"], {"rsm": [-0.1, -math.inf]}, y_limits=None)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["near", "far"]
    assert points(axes, "o") == [(-0.1, 0)] and [y for _, y in points(axes, "<")] == [1]


def test_a_users_method_stands_in_every_panel(draw):
    left, right = draw(NUMBERED, {"rsm": [-0.5] * 4, "rsm_map": [-0.2] * 4, "mine": [-0.7] * 4})
    assert points(left, "s") == points(right, "s") == [(at, -0.7) for at in range(4)]


@pytest.mark.parametrize(
    ("values", "logarithmic"), [([5, 10, 20, 40], True), ([0, 0.01, 0.1, 1], True), ([10, 20, 30, 40], False)]
)
def test_one_key_gives_curves_on_the_scale_that_spaces_them_evenly(draw, values, logarithmic):
    grid = {f"k={value}": {"k": value} for value in values}
    (axes,) = draw(list(grid), {"rsm": [-0.1, -0.2, -0.3, -0.4]}, grid)
    first, second, _, last = (x for x, _ in points(axes, "o"))
    assert last - first == pytest.approx(3 * (second - first))
    assert ("log scale" in axes.get_xlabel()) == logarithmic


TWO_KEYS = {f"{a}, {b}": {"a": a, "b": b} for a in (1, 2) for b in (3, 4, 5)}
TWO_METHODS = {"rsm": [-0.5] * 6, "tcm": [-0.1, -0.2, -0.3, -0.4, -0.5, -0.6]}


def test_two_keys_give_panels_and_figure_x_chooses_the_axis(draw):
    assert [axes.get_title() for axes in draw(list(TWO_KEYS), TWO_METHODS, TWO_KEYS)] == ["a = 1", "a = 2"]
    panels = draw(list(TWO_KEYS), TWO_METHODS, TWO_KEYS, x="a")
    assert [axes.get_title() for axes in panels] == ["b = 3", "b = 4", "b = 5"]
    assert points(panels[1], "s")[0][1] == -0.2 and points(panels[1], "s")[1][1] == -0.5


def test_the_heat_map_shows_the_gain_over_the_reference(draw):
    axes, _ = draw(list(TWO_KEYS), TWO_METHODS, TWO_KEYS, draw_heat_map)
    gains = {text.get_position(): float(text.get_text()) for text in axes.texts}
    assert (gains[0, 0], gains[2, 0], gains[2, 1]) == (0.4, 0.2, -0.1)


def test_the_schematic_shows_one_world_as_it_turns(pytestconfig):
    """Experiment 2 turns only first components, so the second ones must stand still from column to column."""
    experiment = load_config([pytestconfig.rootpath / "config/config.yaml"]).experiments["exp2"]
    axes = Figure().subplots()
    draw_tasks(axes, experiment, list(experiment["domains"]))
    heights = np.array([balls.get_offsets()[:, 1] for balls in axes.collections])
    seconds, firsts = heights[::2], heights[1::2]
    assert len(seconds) == 4 and np.ptp(seconds, axis=0).max() < 1e-12 < np.ptp(firsts, axis=0).max()
