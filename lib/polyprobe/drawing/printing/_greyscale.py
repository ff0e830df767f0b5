"""Series that differ only in their colour get dashes, symbols or hatching of their own."""

from polyprobe.drawing.theme import SYMBOLS, Spec

_DASHES = ("solid", "7px,2px", "1px,2px", "5px,2px,1px,2px", "3px,3px", "10px,5px", "1px,5px")
_HATCHINGS = ("", "/", ".", "x", "\\", "-", "+")
# From a loss to a gain it runs from red to blue, as on the screen, but it darkens all the way.
_DARKENING_SCALE = [[0, "#ffe3d6"], [0.5, "#b8b8b8"], [1, "#053061"]]


def tell_apart_without_colour(spec: Spec) -> None:
    series: dict[object, list[Spec]] = {}  # the traces of each entry of the legend
    for trace in spec["data"]:
        if trace["type"] in ("scatter", "bar"):
            series.setdefault(trace.get("legendgroup") or trace.get("name"), []).append(trace)
    taken: set[str] = set()
    for name, traces in series.items():
        listed = [trace for trace in traces if trace.get("showlegend", True)]
        if name and listed:
            _add_dots_to_solid_line(listed[0], traces)
            _make_distinct(listed[0], traces, taken)

    for key, scale in spec["layout"].items():
        if key.startswith("coloraxis") and (scale.get("cmid") == 0 or scale.get("cmin", 0) < 0):
            scale["colorscale"] = _DARKENING_SCALE


def _add_dots_to_solid_line(listed: Spec, traces: list[Spec]) -> None:
    """Dashes would make it look like a control, so it gets a symbol instead."""
    if _is_solid_line(listed):
        for trace in filter(_is_solid_line, traces):
            trace["mode"] = "lines+markers"
            trace["marker"] = {"color": trace.get("line", {}).get("color"), "size": 5, "maxdisplayed": 8}


def _is_solid_line(trace: Spec) -> bool:
    return trace.get("mode") == "lines" and trace.get("line", {}).get("dash", "solid") == "solid"


def _make_distinct(listed: Spec, traces: list[Spec], taken: set[str]) -> None:
    """If an earlier series has the style of the `listed` trace, give the `traces` that have it the first free one."""
    holder, key, choices = _style_of(listed)
    style = holder.get(key, choices[0])
    new_style = next((choice for choice in (style, *choices[1:]) if choice not in taken), style)
    taken.add(new_style)
    for trace in traces:
        holder, trace_key, _ = _style_of(trace)
        if trace_key == key and holder.get(key, choices[0]) == style:
            holder[key] = new_style


def _style_of(trace: Spec) -> tuple[Spec, str, tuple[str, ...]]:
    """The part of a trace that holds its style, that style's key, and its choices, of which the first is plotly's."""
    if trace["type"] == "bar":
        return trace.setdefault("marker", {}).setdefault("pattern", {"size": 4}), "shape", _HATCHINGS
    if "markers" in trace.get("mode", "markers"):
        return trace.setdefault("marker", {}), "symbol", SYMBOLS
    return trace.setdefault("line", {}), "dash", _DASHES
