"""How long jobs tell their caller what they are doing."""


class Progress:
    """Says nothing; the command line overrides both methods."""

    def say(self, message: str) -> None:
        """Report one finished fact."""

    def step(self, stage: str, done: int, total: int) -> None:
        """Report that `done` of a stage's `total` units are finished."""


SILENT = Progress()
