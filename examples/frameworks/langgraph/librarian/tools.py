from langchain_core.tools import tool

SHELVES = {"middlemarch": "Shelf 12, two copies in"}


@tool
def find_book(title: str) -> str:
    """Says where a book stands and how many copies are in."""
    return SHELVES.get(title.lower(), "The library does not have it.")
