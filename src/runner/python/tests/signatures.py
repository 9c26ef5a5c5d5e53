"""Prints the package's public names and their arguments, alike on every version of Python."""

import enum
import importlib
import inspect
import pkgutil

import summoner


def arguments(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))


def describe_function(name, function):
    return f"{'async ' if inspect.iscoroutinefunction(function) else ''}def {name}{arguments(function)}"


def describe_class(name, cls):
    # What a private base class brings is part of this one's face.
    own = [cls, *(base for base in cls.__mro__ if base.__name__.startswith("_"))]
    base = next(each for each in cls.__mro__ if each not in own)
    yield f"class {name}" if base is object else f"class {name}({base.__name__})"
    if issubclass(cls, enum.Enum):
        yield from (f"    {member.name}" for member in cls)
        return
    for key in sorted({key for each in own for key in vars(each) if hasattr(cls, key)}):
        member = getattr(cls, key)
        is_public_constructor = key == "__init__" and ":meta private:" not in (member.__doc__ or "")
        if is_public_constructor or not key.startswith("_"):
            yield f"    {describe_function(key, member) if inspect.isroutine(member) else key}"


def describe(name, value, module):
    home = getattr(value, "__module__", module)
    if home != module and "._" not in home:
        yield f"from {home} import {name}"
    elif inspect.isclass(value):
        yield from describe_class(name, value)
    else:
        yield describe_function(name, value) if inspect.isroutine(value) else name


for found in pkgutil.walk_packages(summoner.__path__, "summoner."):
    if "._" not in found.name:
        module = importlib.import_module(found.name)
        print(f"\n# {found.name}")
        for name in sorted(module.__all__):
            print(*describe(name, getattr(module, name), found.name), sep="\n")
