"""How much a contact sheet holds. `--help` reads this, and must not load what draws one."""

# A full sheet has about 45 megapixels, which picture viewers still open.
MAX_ROWS = 50
MAX_HITS = 20  # in a row, after its query
MAX_SCENES = 12  # with their places, below the rows
