"""obliq table"""

from obliq.cli.options import JsonFlag, Reading
from obliq.cli.terms import with_flags
from obliq.show.strict_json import strict_json

EXAMPLES = [
    "obliq table assay.csv",
    "obliq table export.txt --header 7 --rows 8:40 --na=-9999",
    "obliq table leaves.xlsx --where \"site = 'A' and mass > 2\"",
]


def command(reading: Reading, json: JsonFlag = False) -> None:
    """Show how a file is read: its header, its columns, its first rows, and every line that is left out."""
    from obliq.io.survey import survey
    from obliq.show.survey import describe_survey

    surveys = [with_flags(survey(file)) for file in reading.table().files()]
    if json:
        print(strict_json({"files": [found.to_dict() for found in surveys]}))
    else:
        print("\n\n\n".join(map(describe_survey, surveys)))
