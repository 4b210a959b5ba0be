"""Reads report.html without a browser."""

import html
import re


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup)).strip().replace("−", "-")


def cells_of(table):
    return [list(map(text_of, re.split(r"<t[hd]\b[^>]*>", row)[1:])) for row in re.split(r"<tr\b[^>]*>", table)[1:]]


def heatmap(page):
    """Each cell's text, by its two features."""
    found = {}
    for table in re.findall(r"(?s)<table class=heatmap>(.*?)<tfoot>", page):
        rows = cells_of(table)
        names = [row[0].rpartition(" ")[0] for row in rows]
        found |= {
            (a, b): cell for a, row in zip(names, rows, strict=True) for b, cell in zip(names, row[1:], strict=False)
        }
    return found


def place(page, name):
    start = page.index(f"<details><summary><b>{html.escape(name, quote=False)}")
    return page[start : page.index("</div></details>", start)]


def chart(page, name):
    """The rows of a feature's distribution, by their labels."""
    rows = cells_of(re.search(r"(?s)<table class=bins>(.*?)</table>", place(page, name))[1])
    return {label: cells for label, *cells in rows}
