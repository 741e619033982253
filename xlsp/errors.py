"""The exception for invalid input, as opposed to a defect in the program."""

from collections.abc import Collection, Sequence
from importlib.util import find_spec


class XlspError(Exception):
    """A problem that the user can fix. Commands print its message, without a traceback."""


def describe_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def raise_errors(messages: Sequence[str], summary: str) -> None:
    """Raise one error that lists all the `messages`, if there are any."""
    if len(messages) == 1:
        raise XlspError(messages[0])
    if messages:
        raise XlspError("\n  ".join([f"{len(messages)} {summary}:", *messages]))


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise XlspError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def require_extra(extra: str, *modules: str, purpose: str) -> None:
    """Fail with the command that installs an optional `extra`, unless its `modules` exist."""
    if not all(find_spec(name.partition(".")[0]) and find_spec(name) for name in modules):
        command = f"pip install '.[{extra}]'"
        raise XlspError(f"{purpose} needs the {extra} extra: in xlsp's directory, {command}")
