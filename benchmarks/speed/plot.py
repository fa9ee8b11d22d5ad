"""How each operation's time grows with the store."""

from matplotlib.figure import Figure

SHOWN = ("Cypher: after one write", "Cypher: anchored", "add that supersedes", "facts of one slot")


def plot(lines, path):
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="facts in the store", ylabel="median, ms")
    for colour, what in enumerate(SHOWN):
        for engine, style in (("kuzu", "o-"), ("ladybug", "s--"))[: 1 + what.startswith("Cypher")]:
            points = [line for line in lines if (line["what"], line["engine"]) == (what, engine)]
            sizes, label = [line["size"] for line in points], f"{what}, {engine}" if "Cypher" in what else what
            axes.plot(sizes, [line["median"] * 1000 for line in points], style, color=f"C{colour}", label=label)
            if points and points[0]["name"] == "SQLite":
                floor = [line["beside"] * 1000 for line in points]
                axes.plot(sizes, floor, ":", color=f"C{colour}", label="  the same in plain SQLite")
    for line in (line for line in lines if line["what"] == "Graphiti add_triplet"):
        axes.plot(line["size"], line["median"] * 1000, "X", color="C2", markersize=9, label=line["what"])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)
