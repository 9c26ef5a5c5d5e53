"""Small helpers that Summoner exports. Its DNA imports them from the inner modules."""

from .._missing import module_getattr
from .json_handlers import fully_recover_json, is_jsonable, load_config
from .string_handlers import ensure_trailing_newline, remove_last_newline

__all__ = [
    "ensure_trailing_newline",
    "fully_recover_json",
    "is_jsonable",
    "load_config",
    "remove_last_newline",
]

__getattr__ = module_getattr(
    __name__,
    "extract_annotation_identifiers",
    "format_addr",
    "get_callable_source",
    "rebuild_expression_for",
    "resolve_import_statement",
)
