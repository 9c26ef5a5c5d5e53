"""Errors for the parts of Summoner's SDK that this package leaves out."""

from __future__ import annotations

from typing import Callable, NoReturn, TypeVar

C = TypeVar("C", bound=type)


def not_provided(name: str) -> str:
    return (
        f"Conclave's summoner package does not provide {name}. To use Summoner's own SDK, "
        'install it and name its Python as the "command" in agent.json.'
    )


def module_getattr(module: str, *left_out: str) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`.

    `from x import y` swaps an AttributeError's text for its own, so the names that Summoner has raise
    ImportError. Other names must not: tools probe every loaded module with `hasattr`.
    """

    def refuse(name: str) -> NoReturn:
        if name in left_out:
            raise ImportError(not_provided(f"{module}.{name}"), name=module)
        raise AttributeError(not_provided(f"{module}.{name}"))

    return refuse


def leaves_out(names: str) -> Callable[[C], C]:
    """Makes reading these attributes of a class say why they are missing. An agent may still set its own."""

    def mark(cls: C) -> C:
        for name in names.split():
            setattr(cls, name, _LeftOut(f"{cls.__name__}.{name}"))
        return cls

    return mark


class _LeftOut:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise AttributeError(not_provided(self._name))
