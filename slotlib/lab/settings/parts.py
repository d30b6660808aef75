"""A part, such as a transition or a loss: a built-in name, or a user's class with its options."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, get_type_hints

from pydantic import (
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticSerializationError, core_schema, to_jsonable_python

from ..code.classes import import_class, reference_to, stored_class, stored_name
from ..errors import BadInput, brief, unknown_name
from .values import Settings, setting
from .yaml_file import typed_value

OPTIONS = "options"
BY_KEYWORD = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


@dataclass(frozen=True, eq=False)
class Part:
    """Marks a setting, as `Annotated[str | type[Base], Part(Base, TABLE)]`.

    The table maps each built-in name to what builds that part from the settings. With `functions`,
    a user's function is taken too, and is the part itself.
    """

    base: type
    built_in: Mapping[str, Callable[..., Any]]
    functions: bool = False

    def _validate(self, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str) and (value in self.built_in or (info.context and "@" in value)):
            return value
        found = import_class(value) if isinstance(value, str) and ":" in value else value
        if isinstance(found, type) and issubclass(found, self.base):
            return found
        if self.functions and inspect.isfunction(found):
            return found
        raise ValueError(
            f"must be one of {', '.join(self.built_in)}, or a {self.base.__name__} class "
            f"{'or a function ' * self.functions}of your own, as module:Name"
        )

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        serialization = core_schema.plain_serializer_function_ser_schema(
            lambda value: value if isinstance(value, str) else stored_name(value)
        )
        return core_schema.with_info_plain_validator_function(
            self._validate, serialization=serialization
        )


def _keywords(users_class: type) -> tuple[dict[str, inspect.Parameter], bool]:
    """What it takes after the settings, and whether it takes any other keyword too."""
    parameters = list(inspect.signature(users_class.__init__).parameters.values())  # type: ignore[misc]
    named = [p for p in parameters[2:] if p.kind in BY_KEYWORD]
    return {p.name: p for p in named}, any(p.kind is p.VAR_KEYWORD for p in parameters)


def _require_settings_first(users_class: type) -> None:
    try:
        inspect.signature(users_class.__init__).bind_partial(None, None)  # type: ignore[misc]
    except TypeError:
        raise ValueError(
            f"{users_class.__name__} must take the settings first, as in __init__(self, settings)"
        ) from None


def _converted(users_class: type, name: str, value: Any) -> Any:
    """By the argument's annotation. With none, text from a flag is read as a params file's is."""
    parameter = _keywords(users_class)[0].get(name)
    with suppress(KeyError, NameError, TypeError, PydanticUserError):
        adapter = TypeAdapter(get_type_hints(users_class.__init__)[name])  # type: ignore[misc]
        for form in (value, typed_value(value)):
            try:
                return adapter.validate_python(form)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].replace("Input should", "must").split(",")[0]
        raise ValueError(f"{OPTIONS}.{name} {problem}, not {brief(value)}")
    return value if parameter and isinstance(parameter.default, str) else typed_value(value)


def _checked_options(options: Mapping[str, Any], classes: list[type]) -> dict[str, Any]:
    keywords = {each: _keywords(each) for each in classes}
    checked = {}
    for name, value in sorted(options.items()):
        takers = [each for each, (named, _) in keywords.items() if name in named]
        takers = takers or [each for each, (_, takes_any) in keywords.items() if takes_any]
        if not takers:
            known = [key for named, _ in keywords.values() for key in named]
            whose = " and ".join(each.__name__ for each in classes)
            none = "" if known else "; no argument follows the settings"
            raise ValueError(f"{whose}: {unknown_name('option', name, known)}{none}")
        checked[name] = _converted(takers[0], name, value)
    for each, (named, _) in keywords.items():
        _require_settings_first(each)
        for name in (n for n, p in named.items() if p.default is p.empty and n not in checked):
            raise ValueError(f"{each.__name__} needs {name}; give it under {OPTIONS}")
    return checked


class SettingsWithParts(Settings):
    """For a study that has parts. A user's class is built as `Class(settings, **options)`."""

    options: dict[str, Any] = setting({}, "keyword arguments of your own classes")

    def __hash__(self) -> int:
        return hash(tuple(value for name, value in self if name != OPTIONS))

    @classmethod
    def parts(cls) -> dict[str, Part]:
        marks = ((name, m) for name, field in cls.model_fields.items() for m in field.metadata)
        return {name: mark for name, mark in marks if isinstance(mark, Part)}

    @classmethod
    def flattened(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        flat = dict(values)
        if isinstance(options := typed_value(flat.get(OPTIONS)), Mapping):
            del flat[OPTIONS]
            flat = {f"{OPTIONS}.{key}": value for key, value in options.items()} | flat
        return flat

    @classmethod
    def parse(cls, values: Mapping[str, Any], stored: bool = False) -> Self:
        """Takes `options.gain` as well as `options: {gain: ...}`."""
        flat, prefix = cls.flattened(values), f"{OPTIONS}."
        dotted = [key for key in flat if str(key).startswith(prefix)]
        options = {key.removeprefix(prefix): flat.pop(key) for key in dotted}
        if (other := flat.pop(OPTIONS, None)) is not None:
            raise BadInput(f"{OPTIONS} must hold `key: value` pairs, not {brief(other)}")
        return super().parse(flat | {OPTIONS: options}, stored)

    @model_validator(mode="after")
    def _fit_options_to_classes(self) -> Self:
        chosen = [getattr(self, name) for name in self.parts()]
        if not any(isinstance(value, str) and "@" in value for value in chosen):
            classes = list(dict.fromkeys(self.users_classes().values()))
            plain = {name: typed_value(value) for name, value in sorted(self.options.items())}
            vars(self)[OPTIONS] = _checked_options(self.options, classes) if classes else plain
        try:
            json.dumps(to_jsonable_python(self.options), allow_nan=False)
        except (PydanticSerializationError, ValueError):
            raise ValueError(
                f"{OPTIONS} must hold only finite numbers, text, true, false, null or lists"
            ) from None
        return self

    def never_read(self) -> set[str]:
        return super().never_read() | (set() if self.users_classes() else {OPTIONS})

    def build(self, name: str) -> Any:
        """The part that this setting names. Each class is given the options that it takes."""
        chosen = getattr(self, name)
        if isinstance(chosen, str):
            return self.parts()[name].built_in[chosen](self)
        if not isinstance(chosen, type):
            return chosen
        named, takes_any = _keywords(chosen)
        claimed = {key for each in self.users_classes().values() for key in _keywords(each)[0]}
        own = [k for k in self.options if k in named or (takes_any and k not in claimed)]
        return chosen(self, **{key: self.options[key] for key in own})

    def class_references(self) -> dict[str, str]:
        references = {name: reference_to(each) for name, each in self.users_code().items()}
        return {name: reference for name, reference in references.items() if reference}

    @classmethod
    def with_classes(
        cls, values: Mapping[str, Any], references: Mapping[str, str], stand_ins: Mapping[str, Any]
    ) -> dict[str, Any]:
        found = dict(values)
        for name, part in cls.parts().items():
            stored_as, stand_in = (
                values.get(name, cls.model_fields[name].default),
                stand_ins.get(name),
            )
            if "@" not in stored_as:
                if stand_in is not None:
                    raise BadInput(
                        f"was trained with the built-in {stored_as}, so it takes no class"
                    )
                continue
            found[name] = stand_in or stored_class(stored_as, part.base, references.get(name))
            if found[name] is None:
                raise BadInput(
                    f"was trained with the class {stored_as}; define that class, unedited, first, "
                    f"or pass {name.removesuffix('_mode')}={stored_as.partition('@')[0]} to load "
                    "the weights into the class as it is now"
                )
        return found
