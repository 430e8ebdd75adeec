"""The rows of bits agree with a plain reading of the text, wherever a word of them ends."""

import csv
import io
import re

from obliq.io.blocks import as_block
from obliq.io.punctuation import has_plain_quotes, widest_row


def test_the_widest_row_is_that_of_the_csv_module(rng):
    cells = ["", "1.5", "a;b", 'say "no"', "two\nlines;", "é" * 40]
    for _ in range(200):
        block = as_block([rng.choice(cells, rng.integers(1, 40)) for _ in range(rng.integers(1, 6))], ";")
        rows = csv.reader(io.StringIO(block.decode()), delimiter=";")
        assert widest_row(block, ";") == max(map(len, rows))


def test_quotes_are_plain_if_each_pair_wraps_a_cell(rng):
    pieces, chances = ['"a,b"', '"c""d"', "12", '5"', '"e"f', '"g\nh"'], [0.3, 0.3, 0.34, 0.02, 0.02, 0.02]
    plain = re.compile(r'(?:[^"]|(?<=[,"\r\n])"[^"\n]*"(?=[,"\r\n]))*')
    verdicts = set()
    for _ in range(400):
        text = (
            "\n" + "".join(cell + rng.choice([",", "\n", "\r\n"]) for cell in rng.choice(pieces, 25, p=chances)) + "\n"
        )
        verdicts.add(expected := bool(plain.fullmatch(text)))
        assert has_plain_quotes(text.encode(), ",") == expected
    assert verdicts == {True, False}
