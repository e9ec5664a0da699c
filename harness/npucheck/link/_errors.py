"""The ways in which a request gets no answer."""

CHANGED_BYTES = (
    "Something on the way may change certain bytes: turn off XON/XOFF and the translation of line "
    "ends, and use 8 data bits."
)


class CrashedError(Exception):
    """The agent reported a crash or hang of the code under test."""

    def __init__(self, fields: dict[str, str]) -> None:
        self.fields = fields


class LostError(Exception):
    """No answer will come, and it is not yet known whose fault that is.

    `may_be_bench` marks what can befall even a process of our own: to be killed, or held up.
    """

    def __init__(
        self,
        what: str,
        *,
        rebooted: bool = False,
        silent: bool = False,
        may_be_bench: bool = False,
    ) -> None:
        super().__init__(what)
        self.rebooted = rebooted
        self.silent = silent
        self.may_be_bench = may_be_bench
