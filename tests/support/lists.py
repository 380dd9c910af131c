"""Sample rows of list files, and the text dialects in which tools and spreadsheets save them."""

TRIAL_ROWS = [["m1", "a", "target"], ["m1", "b", "nontarget"], ["m2", "a", "nontarget"]]
SCORE_ROWS = [["m1", "a", "1.5"], ["m1", "b", "-2.25"], ["m2", "a", "3e-1"]]


def format_rows(rows, delimiter=" ", line_end="\n"):
    return "".join(delimiter.join(row) + line_end for row in rows)


# Functions of (rows, header) that return a file's text.
DIALECTS = {
    "plain": lambda rows, header: format_rows(rows),
    "CRLF": lambda rows, header: format_rows(rows, line_end="\r\n"),
    "CR": lambda rows, header: format_rows(rows, line_end="\r"),
    "BOM": lambda rows, header: "\ufeff" + format_rows(rows),
    "no final newline": lambda rows, header: format_rows(rows).strip(),
    "blank lines": lambda rows, header: "\n" + format_rows(rows, line_end="\n \n"),
    "aligned": lambda rows, header: format_rows(rows, "   ", "  \n"),
    "tabs": lambda rows, header: format_rows(rows, "\t"),
    "tab, then spaces": lambda rows, header: format_rows(
        [[row[0], " ".join(row[1:])] for row in rows], "\t"
    ),
    "commas": lambda rows, header: format_rows(rows, ","),
    "commas and spaces": lambda rows, header: format_rows(rows, ", "),
    "spreadsheet": lambda rows, header: (
        format_rows(rows, ";", ";\r\n").replace(".", ",") + ";;;\r\n"
    ),
    "quoted": lambda rows, header: format_rows(
        [[f'"{cell}"' for cell in row] for row in rows], ","
    ),
    "header": lambda rows, header: format_rows([header, *rows]),
    "title and header": lambda rows, header: (
        "Results,,\n,,\n" + format_rows([list(map(str.title, header)), *rows], ",")
    ),
    "comment": lambda rows, header: "# a comment\n" + format_rows(rows),
    "uppercase labels": lambda rows, header: format_rows(rows).replace("target", "TARGET"),
}


def list_trials(trials):
    """Return ("model test", value) for each trial. The value is its score, its label or None."""
    values = trials.is_target if trials.scores is None else trials.scores
    return [
        (trials.name(row), None if values is None else values[row]) for row in range(len(trials))
    ]
