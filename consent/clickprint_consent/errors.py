"""The error that the consent rules raise for a user's mistake."""


class ConsentError(ValueError):
    """A study file, form or bundle that cannot be used. The message names the cause and the remedy."""

    def __init__(self, message: str, place: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.place = place
        """The keys that lead to the setting at fault, where that is known."""
